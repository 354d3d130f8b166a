// cdib._core, which _core.pyi describes. The package's Python turns keyword arguments into the command's own.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdio>
#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include "../../cli/variants.hpp"
#include "cdib/cli/backends.hpp"
#include "cdib/cli/embedded.hpp"
#include "cdib/cli/main.hpp"
#include "cdib/core/version.hpp"
#include "loaded_model.hpp"
#include "own_model.hpp"
#include "python_caller.hpp"

namespace cdib::python {
namespace {

namespace cli = detail::cli;
using Path = std::filesystem::path;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Paths need not be UTF-8, so arguments come as bytes.
std::vector<std::string> arguments_in(const std::vector<nb::bytes>& list) {
  std::vector<std::string> arguments;
  arguments.reserve(list.size());
  for (const nb::bytes& one : list) arguments.emplace_back(one.c_str(), one.size());
  return arguments;
}

detail::Registry no_cuda() {
  throw Error("the Python package has no CUDA backend; build the command with ./run build cuda");
}

int run_as_command(const std::vector<nb::bytes>& list, nb::handle open) {
  std::vector<std::string> arguments = arguments_in(list);
  std::vector<char*> pointers;
  pointers.reserve(arguments.size());
  for (std::string& one : arguments) pointers.push_back(one.data());
  const nb::gil_scoped_release free;
  PackageCaller caller(open);
  const cli::CalledBy scope(caller);
  return detail::run_command(static_cast<int>(pointers.size()), pointers.data(), host_variants(), &no_cuda);
}

nb::tuple run_subcommand(const std::vector<nb::bytes>& list, nb::handle call) {
  PythonCaller caller(call);
  for (const auto& [name, model] : nb::cast<nb::dict>(call.attr("models")))
    caller.models.emplace(nb::cast<std::string>(name), nb::cast<const LoadedModel&>(model).trained());
  for (const nb::handle own : call.attr("own_models")) caller.own_methods.push_back(method_for(caller, own));
  const std::vector<std::string> arguments = arguments_in(list);
  caller.run([&] { cli::run_subcommand(arguments); });
  return nb::make_tuple(text_of(caller.json), text_of(caller.summary),
                        caller.trained ? nb::cast(LoadedModel(*caller.trained)) : nb::none(), roles_of(caller));
}

/// Reads the log that the arguments name, and calls `use` with it, both without the GIL.
template <class Use>
nb::object with_log(const std::vector<nb::bytes>& list, nb::handle call, const LoadedModel& model, bool as_histories,
                    const Use& use) {
  PythonCaller caller(call);
  const std::vector<std::string> arguments = arguments_in(list);
  caller.run([&] { use(cli::read_data(arguments, model.trained(), as_histories)); });
  return roles_of(caller);
}

void warn_of_mismatch(const Recommender& model, const EventLog& log) {
  if (log.types.empty() && detail::served(model).catalogue->types.size() > 0)
    cli::note("warning: the model reads event types; without type=, every event counts as the commonest\n");
  std::int32_t unknown = 0, example = 0;
  for (std::int32_t item = 0; item < log.item_count(); ++item) {
    if (!model.items().find(log.item_ids[item]) && unknown++ == 0) example = item;
  }
  if (2 * unknown > log.item_count()) {
    cli::note("warning: the model was not trained on {} of the {} items, such as {}\n", unknown, log.item_count(),
              detail::shown(log.item_ids[example]));
  }
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* name = dynamic_cast<const InputError*>(&error) != nullptr ? "InputError" : "Error";
    PyErr_SetObject(nb::module_::import_("cdib._errors").attr(name).ptr(), text_of(error.what()).ptr());
  }
}

void define_model(nb::module_& module) {
  using Arguments = const std::vector<nb::bytes>&;
  nb::class_<LoadedModel>(module, "LoadedModel")
      .def_static(
          "load", [](const Path& path) { return LoadedModel(cli::backend_named("host").load_whole(path)); },
          WithoutGil())
      .def(
          "save",
          [](const LoadedModel& self, const Path& path, bool for_serving) {
            for_serving ? self.trained().save_for_serving(path) : self.trained().save(path);
          },
          WithoutGil())
      .def("save_trends", &LoadedModel::save_trends, WithoutGil())
      .def("with_trends", &LoadedModel::with_trends, WithoutGil())
      .def("answer", &LoadedModel::answer, WithoutGil())
      .def("add_events", &LoadedModel::add_events, WithoutGil())
      .def("description",
           [](const LoadedModel& self) { return detail::file_of(self.trained()).metadata.at("description"); })
      .def("with_table",
           [](const LoadedModel& self, const Path& path, const std::string& id_column, const Path& text_model,
              nb::handle call) {
             std::optional<LoadedModel> result;
             PythonCaller(call).run([&] {
               const ItemMetadata table = cli::read_items(path.string(), id_column);
               const Recommender& model = self.trained();
               result = self.with_table(
                   table, text_model.empty() ? model : cli::with_encoded_items(model, table, text_model.string()));
             });
             return result;
           })
      .def("catch_up",
           [](const LoadedModel& self, Arguments list, nb::handle call) {
             with_log(list, call, self, false, [&](const EventLog& log) { self.catch_up(log); });
           })
      .def("recommend_for",
           [](const LoadedModel& self, Arguments list, nb::handle call, std::string_view rules, int threads) {
             ArrowArrayStream stream{};
             const nb::object roles = with_log(list, call, self, true, [&](EventLog log) {
               warn_of_mismatch(self.trained(), log);
               stream = self.recommend_for(std::move(log), rules, threads);
             });
             return nb::make_tuple(capsule_of(stream), roles);
           });
}

void define(nb::module_& module) {
  nb::set_leak_warnings(false);  // a daemon thread may hold a model at exit
  nb::register_exception_translator(&raise_in_python);
  cli::set_backends(host_variants(), &no_cuda);
  module.attr("version") = detail::version;
  module.def("main", &run_as_command);
  module.def("run", &run_subcommand);
  module.def("options_of", &cli::options_of);
  define_model(module);
}

}  // namespace
}  // namespace cdib::python

NB_MODULE(_core, module) { cdib::python::define(module); }
