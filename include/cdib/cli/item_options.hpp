#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/item_encoder.hpp"
#include "cdib/io/read_item_metadata.hpp"
#include "cdib/io/read_item_vectors.hpp"

namespace cdib::detail::cli {

/// Reads item vectors, if there is a path, and says so on standard error.
inline ItemVectors load_item_vectors(const std::string& path) {
  if (path.empty()) return {};
  ItemVectors vectors = read_item_vectors(path);
  note("Read {}: {} item vectors of width {}\n", path, vectors.ids().size(), vectors.width());
  return vectors;
}

inline CLI::Option* add_columns_option(CLI::App& app, const char* name, std::vector<std::string>& list,
                                       const char* help) {
  return app.add_option(name, list, help)
      ->type_name("COLUMN,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs("--items");
}

/// With the vectors' further items, and the table's too where the model reads attributes.
template <class Model>
Model with_items_of(const Model& model, const ItemMetadata& table, const ItemVectors& vectors) {
  const bool by_attributes = table.ids().size() > 0 && model.info().has_attributes();
  const Model larger = by_attributes ? model.with_listed_items(table, vectors) : model;
  return vectors.width() > 0 ? larger.with_items(vectors) : larger;
}

/// --items and its options. It must stay in place until parsing is over.
struct ItemOptions {
  std::string path{}, id_column{}, new_vectors{}, text_model{};
  std::vector<std::string> attributes{}, text{};
  std::optional<std::string> text_prefix{};

  /// For a subcommand that opens a model.
  void add_to(CLI::App& app) {
    add_table_to(app, path, "An item table; a model that reads attributes gains the items that it lacks");
    app.add_option("--new-items", new_vectors, "Item vectors, as in training: the model gains the items that it lacks")
        ->type_name("NAME.npy")
        ->check(not_empty());
    add_text_model_to(app)->excludes("--new-items");
  }

  CLI::Option* add_text_model_to(
      CLI::App& app, const char* help = "Training's text model: the model gains the table's further items") {
    return app.add_option("--text-model", text_model, help)->type_name("FOLDER")->check(not_empty())->needs("--items");
  }

  /// After --items and --item-vectors.
  void add_text_model_to_training(CLI::App& app) {
    add_text_model_to(app, "A BERT from Hugging Face, which turns --text into item vectors")
        ->excludes("--item-vectors");
    app.add_option("--text-prefix", text_prefix, "What it reads before each text, such as 'passage: ' for E5")
        ->needs("--text-model");
  }

  /// For one that trains. `paths` takes the values of --items.
  template <class Paths>
  void add_to_training(CLI::App& app, Paths& paths, const char* help = "An item table: a row for each item id") {
    add_table_to(app, paths, help);
    add_columns_option(app, "--attributes", attributes,
                       "Its columns to learn from: categories, numbers, or tags as a|b");
    add_columns_option(app, "--text", text, "Its columns whose words to learn from");
  }

  /// Reads the table, if there is one, and says so on standard error.
  ItemAttributes load() const {
    if (path.empty()) return {};
    const std::shared_ptr<Table> given = caller().table(path);
    const ItemMetadata table = given ? read_items_from(*given, id_column) : read_item_metadata(path, id_column);
    const ItemRows& rows = table.rows();
    note("Read {}: {} items, by the ids in {}\n", path, rows.ids.size(), shown(rows.columns[rows.id_column]));
    for (const std::string& warning : table.warnings()) note("warning: {}\n", warning);
    for (const std::vector<std::string>& names : {attributes, text}) {
      for (const std::string& name : names) rows.column(name);  // before a long log is read
    }
    return {table, attributes, text_model.empty() ? text : std::vector<std::string>()};
  }

  /// The same for training a model, from the start or from one that `has_attributes`.
  ItemAttributes load_to_learn(bool has_attributes = false) const {
    if (!path.empty() && attributes.empty() && text.empty() && text_model.empty() && !has_attributes)
      note("warning: without --attributes or --text, the model learns nothing from {}\n", path);
    return load();
  }

  std::optional<ItemEncoder> load_encoder(const Backend& backend) const {
    return text_model.empty() ? std::nullopt : std::make_optional<ItemEncoder>(text_model, backend);
  }

  /// Whether it has what the new items' vectors, if there are any, need of it.
  bool suit(const ModelInfo& model) const {
    return (new_vectors.empty() || model.vector_width > 0) && (text_model.empty() || !model.item_text.encoder.empty());
  }

  /// With the items of --new-items and of the table, where it can take those.
  template <class Model>
  Model with_new_items(const Model& model, const ItemMetadata& table, const Backend& backend, int threads) const {
    std::optional<ItemEncoder> encoder = load_encoder(backend);
    const ItemVectors vectors =
        encoder ? encoder->vectors_of_new(model, table, threads) : load_item_vectors(new_vectors);
    if (vectors.width() == 0 && (path.empty() || !model.info().has_attributes())) return model;
    try {
      Model larger = with_items_of(model, table, vectors);
      note("  {} of them are new to the model.\n", larger.items().size() - model.items().size());
      return larger;
    } catch (const InputError& error) {
      if (vectors.width() > 0) throw;
      // The table may be there for its titles and rules alone.
      note("warning: the model gains no items: {}\n", error.what());
      return model;
    }
  }

  template <class Paths>
  void add_table_to(CLI::App& app, Paths& paths, const char* help) {
    app.add_option("--items", paths, help)->type_name("FILE")->check(not_empty())->allow_extra_args(false);
    app.add_option("--items-id", id_column, "Its column of ids, where the guess is wrong")
        ->type_name("COLUMN")
        ->needs("--items");
  }
};

}  // namespace cdib::detail::cli
