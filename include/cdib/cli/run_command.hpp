#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <new>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/embedded.hpp"
#include "cdib/cli/evaluate.hpp"
#include "cdib/cli/export.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/inspect.hpp"
#include "cdib/cli/recommend.hpp"
#include "cdib/cli/train.hpp"
#include "cdib/core/version.hpp"

// The comparison's code is compiled apart, without optimisation, wherever the command is compiled.
#ifndef CDIB_COMPILED_COMMAND
#include "cdib/cli/backtest.hpp"
#include "cdib/cli/compare.hpp"
#include "cdib/cli/demo.hpp"
#endif

namespace cdib::detail::cli {

#ifdef CDIB_COMPILED_COMMAND
void add_backtest(CLI::App& app);
void add_compare(CLI::App& app);
void add_demo(CLI::App& app);
#endif
#ifdef CDIB_WITH_SERVER
void add_serve(CLI::App& app);
#endif

inline void add_models(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("models", "List the variants that --model takes");
  const CLI::Option* json = command.add_flag("--json")->description("Print one JSON object");
  const CLI::Option* all = command.add_flag("--all")->description("Also those that need --text-model");
  command.callback([json, all] {
    nlohmann::json models;
    for (const Method& variant : backend_named("host").methods) {
      if (variant.anatomy.recipe.text_recipe != nullptr && all->empty()) continue;  // scripts train each on a log alone
      models.push_back({{"name", variant.name}, {"summary", variant.summary}});
      if (json->empty()) fmt::print("{:<21} {}\n", variant.name, variant.summary);
    }
    if (!json->empty()) fmt::print("{}\n", nlohmann::json{{"models", models}}.dump());
  });
}

inline void add_subcommands(CLI::App& app) {
  app.require_subcommand(0, 1);
  for (const auto add : {add_models, add_inspect, add_train, add_evaluate, add_compare, add_backtest, add_recommend,
                         add_export, add_demo})
    add(app);
#ifdef CDIB_WITH_SERVER
  add_serve(app);
#endif
}

inline void parse_or_throw(CLI::App& app, std::vector<std::string> arguments) {
  try {
    std::ranges::reverse(arguments);  // as the parser takes a list
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
}

CDIB_COMMAND void run_subcommand(std::vector<std::string> arguments) {
  CLI::App app;
  add_subcommands(app);
  parse_or_throw(app, std::move(arguments));
}

CDIB_COMMAND std::map<std::string, bool> options_of(const std::string& subcommand) {
  CLI::App app;
  add_subcommands(app);
  std::map<std::string, bool> options;
  for (const CLI::Option* option : app.get_subcommand(subcommand)->get_options()) {
    for (const std::string& name : option->get_lnames()) options[name] = option->get_items_expected_max() == 0;
  }
  return options;
}

CDIB_COMMAND EventLog read_data(std::vector<std::string> arguments, const Recommender& model, bool as_histories) {
  CLI::App app;
  std::string path;
  DataOptions data;
  app.add_option("DATA", path)->required();
  data.add_to(app);
  parse_or_throw(app, std::move(arguments));
  return filter_and_report(
      data.load_for(model.info(), model.items(), path, as_histories ? Purpose::histories : Purpose::recent_events));
}

CDIB_COMMAND ItemMetadata read_items(const std::string& path, const std::string& id_column) {
  return ItemOptions{path, id_column}.load().table;
}

CDIB_COMMAND Recommender with_encoded_items(const Recommender& model, const ItemMetadata& table,
                                            const std::string& text_model) {
  return with_items_of(model, table, ItemEncoder(text_model, backend_named("host")).vectors_of_new(model, table, 0));
}

inline int parse_and_run(int argc, char** argv) {
  CLI::App app("Next-item recommendation that holds up when popularity shifts");
  if (argc > 0) app.name(std::filesystem::path(argv[0]).filename().string());
  const KernelBuild& kernels = first_backend.kernels;
  app.set_version_flag("--version", fmt::format("{}\nvectors: {}", version, kernels.vectors));
  app.parse_complete_callback([&] {
    if (kernels.why_slow != nullptr) note("warning: this build is slow, since it {}\n", kernels.why_slow);
  });
  add_subcommands(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (app.get_subcommands().empty()) {
    note("{}", app.help());
    return 2;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw Error("cannot write to standard output");
  return 0;
}

/// Or the next file to be opened, which may be the model's, would take a closed stream's number and its text.
inline void occupy_standard_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

inline int fail(int code, std::string_view message) {
  note("error: {}\n", message);
  return code;
}

}  // namespace cdib::detail::cli

namespace cdib::detail {

/// `on_cuda` gives the same variants for `--backend cuda`, or throws. It may be null.
CDIB_COMMAND int run_command(int argc, char** argv, Registry registry, Registry (*on_cuda)()) {
  try {
    cli::occupy_standard_streams();
    cli::set_backends(std::move(registry), on_cuda);
    return cli::parse_and_run(argc, argv);
  } catch (const cli::Exit& exit) {
    return exit.code;
  } catch (const InputError& error) {
    return cli::fail(2, error.what());
  } catch (const std::bad_alloc&) {
    return cli::fail(1, "out of memory");
  } catch (const std::exception& error) {
    return cli::fail(1, error.what());
  }
}

}  // namespace cdib::detail
