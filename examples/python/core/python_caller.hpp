#pragma once

#include <dlfcn.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "cdib/cli/caller.hpp"
#include "cdib/io/arrow/stream_table.hpp"

namespace cdib::python {

namespace nb = nanobind;

/// Messages quote what they were given, which need not be UTF-8.
inline nb::object text_of(std::string_view bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

/// The `cdib` command of the package: a shell's, but for the paths of which `open` gives an Arrow stream's capsule.
class PackageCaller : public detail::cli::Caller {
 public:
  explicit PackageCaller(nb::handle open) : open_(open) {}

  std::shared_ptr<detail::Table> table(const std::string& path) override {
    const nb::gil_scoped_acquire gil;
    const nb::object capsule = open_(nb::bytes(path.data(), path.size()));
    if (capsule.is_none()) return nullptr;
    if (nb::isinstance<nb::str>(capsule)) throw InputError(nb::cast<std::string>(capsule));
    auto* stream = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
    if (stream == nullptr) throw nb::python_error();
    const nb::gil_scoped_release free;  // a producer's threads may need it
    return last_table = std::make_shared<detail::arrow::StreamTable>(*stream, path);
  }

  std::filesystem::path program() const override {
    static const char marker = 0;
    Dl_info module{};
    dladdr(&marker, &module);
    return module.dli_fname;
  }

  std::shared_ptr<detail::Table> last_table;

 private:
  nb::handle open_;
};

/// A call from Python, which is described by a `cdib._call.Call`. Nothing that this holds needs the GIL to be freed.
class PythonCaller final : public PackageCaller {
 public:
  explicit PythonCaller(nb::handle call)
      : PackageCaller(call),
        call_(call),
        redraws_lines_(nb::cast<bool>(call.attr("redraws_lines"))),
        spare_checkpoint_(nb::cast<std::string>(call.attr("spare_checkpoint"))) {}

  std::map<std::string, Trained> models;
  std::vector<Method> own_methods;
  std::optional<Trained> trained;
  std::string json, summary;

  /// Runs `work` without the GIL, and raises what has stopped it.
  template <class Work>
  void run(const Work& work) {
    std::optional<int> exit_code;
    try {
      const nb::gil_scoped_release free;
      const detail::cli::CalledBy scope(*this);
      work();
    } catch (const detail::cli::Exit& exit) {
      exit_code = exit.code;
    }
    if (raised_) std::rethrow_exception(raised_);
    if (exit_code) throw Error("the gate refuses the model: it is worse than the other");
  }

  /// An exception from Python stops the work at its next step. The GIL must be held.
  void keep_current_exception() {
    if (!is_stopping_.exchange(true)) raised_ = std::current_exception();
  }

  void note(std::string_view text) override {
    in_python([&] { call_.attr("note")(text_of(text)); });
  }

  bool wants_stop() override {
    // Only the first thread can be the one that takes signals. Asking for the GIL may take 5 ms.
    if (std::this_thread::get_id() == thread_ && Clock::now() > next_check_) {
      in_python([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
      next_check_ = Clock::now() + std::chrono::milliseconds(100);
    }
    return is_stopping_;
  }

  bool redraws_lines() const override { return redraws_lines_; }
  void result(const std::string& text) override { json = text; }
  bool is_program() const override { return true; }
  void take(const Trained& model) override { trained = model; }
  void take_summary(const std::string& text) override { summary = text; }
  std::filesystem::path spare_checkpoint() const override { return spare_checkpoint_; }
  std::vector<Method> methods() override { return own_methods; }

  std::optional<Trained> model(const std::string& path) const override {
    const auto found = models.find(path);
    return found != models.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  using Clock = std::chrono::steady_clock;

  template <class Work>
  void in_python(const Work& work) {
    const nb::gil_scoped_acquire gil;
    try {
      work();
    } catch (const nb::python_error&) {
      keep_current_exception();
    }
  }

  nb::handle call_;
  bool redraws_lines_;
  std::string spare_checkpoint_;
  std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point next_check_;
  std::atomic<bool> is_stopping_ = false;
  std::exception_ptr raised_;
};

inline nb::capsule capsule_of(ArrowArrayStream stream) {
  using Owned = detail::arrow::Owned<ArrowArrayStream>;  // which starts with the stream
  return {new Owned(stream), "arrow_array_stream", [](void* owned) noexcept { delete static_cast<Owned*>(owned); }};
}

/// The places of the user, the item, the time and the type in the table that was read last; or None.
inline nb::object roles_of(const PackageCaller& caller) {
  if (!caller.last_table) return nb::none();
  const detail::Table::Roles& roles = caller.last_table->roles;
  return nb::make_tuple(roles.user, roles.item, roles.time, roles.type);
}

}  // namespace cdib::python
