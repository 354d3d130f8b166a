#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/data_options.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/item_options.hpp"
#include "cdib/cli/outputs.hpp"
#include "cdib/io/npy.hpp"
#include "cdib/io/read_item_vectors.hpp"
#include "cdib/serve/log_histories.hpp"

namespace cdib::detail::cli {

class ExportCommand {
 public:
  void add_to(CLI::App& command) {
    command.add_option("MODEL", model_path_, "A saved model")->required();
    command
        .add_option("--out", out_,
                    "The model without its training part, and so without users' ids unless, like Caser, it reads them")
        ->type_name("MODEL");
    command.add_option("--item-vectors", items_, "The items' vectors; their ids go to NAME.ids.txt")
        ->type_name("NAME.npy");
    CLI::Option* queries =
        command.add_option("--query-vectors", queries_, "A vector for each user of --histories, likewise")
            ->type_name("NAME.npy");
    CLI::Option* histories = command.add_option("--histories", histories_, "A log")->type_name("DATA");
    queries->needs(histories);
    histories->needs(queries);
    table_.add_to(command);
    add_threads_option(command, threads_);
    data_.add_to(command);
  }

  void run() const {
    if (out_.empty() && items_.empty() && queries_.empty())
      throw InputError("say what to export: --out, --item-vectors or --query-vectors");
    std::vector<std::string> taken{model_path_, table_.path, table_.new_vectors, ids_of(table_.new_vectors),
                                   histories_};
    for (const auto& [name, path] : {std::pair("--query-vectors", queries_),
                                     {"the users' ids in", ids_of(queries_)},
                                     {"--item-vectors", items_},
                                     {"the items' ids in", ids_of(items_)},
                                     {"--out", out_}}) {
      require_output(name, path, taken);
      taken.push_back(path);
    }
    const Backend backend = backend_named("host");
    const Trained model =
        table_.with_new_items(backend.load_whole(model_path_), table_.load().table, backend, threads_);
    // What `train` reads under the same flag may have taken hours to make.
    if (model.info().vector_width > 0 && std::filesystem::exists(items_) &&
        read_item_vectors(items_).width() != model.info().settings.width) {
      throw InputError(
          fmt::format("--item-vectors would overwrite {}, which holds other vectors than a model's own; to "
                      "add its items, give it as --new-items",
                      items_));
    }

    if (!queries_.empty() && model.info().has_transitions())
      note("warning: the vectors give the network's scores, without the second stage that recommend adds to them\n");

    PendingFiles files;
    if (!queries_.empty()) {
      add_queries(files, model,
                  filter_and_report(data_.load_for(model.info(), model.items(), histories_, Purpose::histories)));
    }
    if (!items_.empty()) add_vectors(files, items_, model.item_vectors(), model.items());
    if (!out_.empty())
      files.add(out_, [&](std::ostream& out) { put_tensor_file(out, out_, without_training_part(file_of(model))); });
    files.commit();
    for (const std::string& path : {out_, items_, queries_}) {
      if (!path.empty()) note("Saved {}\n", path);
    }
  }

 private:
  void add_queries(PendingFiles& files, const Recommender& model, const EventLog& log) const {
    Vectors all;
    for_each_group_of_users(log, model.info().time_unit, 1,
                            [&](std::int32_t /*first*/, std::span<const Ids> histories) {
                              const Vectors some = model.query_vectors(histories, threads_);
                              all.width = some.width;
                              all.values.insert(all.values.end(), some.values.begin(), some.values.end());
                            });
    add_vectors(files, queries_, all, log.user_ids);
  }

  std::string model_path_, out_, items_, queries_, histories_;
  ItemOptions table_;
  int threads_ = 0;
  DataOptions data_;
};

inline void add_export(CLI::App& app) {
  add_command<ExportCommand>(app, "export", "Write a model for serving alone, or its vectors");
}

}  // namespace cdib::detail::cli
