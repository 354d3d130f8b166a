#pragma once

#include <map>
#include <string>
#include <vector>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/registry.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/io/item_metadata.hpp"

// The command inside another program, for that thread's `caller()`, after `set_backends`. These throw where the
// command would exit. They are defined in run_command.hpp.
namespace cdib::detail::cli {

CDIB_COMMAND void run_subcommand(std::vector<std::string> arguments);

/// The long names of a subcommand's options, and whether each is a flag.
CDIB_COMMAND std::map<std::string, bool> options_of(const std::string& subcommand);

/// For the arguments of `inspect`: a model's histories, or else its recent events.
CDIB_COMMAND EventLog read_data(std::vector<std::string> arguments, const Recommender& model, bool as_histories);
CDIB_COMMAND ItemMetadata read_items(const std::string& path, const std::string& id_column);

/// As under --items and --text-model.
CDIB_COMMAND Recommender with_encoded_items(const Recommender& model, const ItemMetadata& table,
                                            const std::string& text_model);

}  // namespace cdib::detail::cli
