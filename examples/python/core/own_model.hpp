#pragma once

#include <nanobind/stl/vector.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/io/arrow/stream_writer.hpp"
#include "cdib/model/count_method.hpp"
#include "cdib/train/method.hpp"
#include "python_caller.hpp"

namespace cdib::python {

/// The columns user, item, time and type, of all that a model may learn from.
inline ArrowArrayStream stream_of(const TrainingEvents& events) {
  return detail::arrow::StreamWriter::stream(
      {{"user", "U"}, {"item", "U"}, {"time", "l"}, {"type", "U"}},
      [log = events.log, end = events.end, is_done = false](std::vector<detail::arrow::Column>& columns) mutable {
        for (std::int32_t user = 0; !is_done && user < log->user_count(); ++user) {
          for (std::int32_t e = log->offsets[user]; e < end[user]; ++e) {
            columns[0].add_text(log->user_ids[user]);
            columns[1].add_text(log->item_ids[log->items[e]]);
            columns[2].add_number(log->times[e]);
            columns[3].add_text(log->types.empty() ? "" : log->type_ids[log->types[e]]);
          }
        }
        return !std::exchange(is_done, true);
      });
}

/// A user's own Python model, behind a `cdib._own_model.OwnModel`, in the slot of the count baselines. So it gets the
/// same cases, seen rule and tests as they do.
struct OwnMethod {
  static constexpr std::string_view name = "python";

  struct Current {
    PythonCaller* caller;
    PyObject* model;
  };
  static inline thread_local Current current{};  // a method is a type, and has no other way to reach an object

  static std::vector<detail::Tunable> tunables() { return {}; }

  static detail::TensorFile count(const detail::CountingContext& context) {
    with_model(current, [&](nb::handle model) {
      const EventLog& log = *context.events.log;
      std::vector<std::string> items;
      items.reserve(log.item_count());
      for (std::int32_t item = 0; item < log.item_count(); ++item) items.emplace_back(log.item_ids[item]);
      model.attr("fit")(capsule_of(stream_of(context.events)), std::string(name_of(log.time_unit)), items,
                        roles_of(*current.caller));
    });
    return {};
  }

  /// Its list, best first, gets falling scores. All other items tie behind it.
  static detail::CountScores scores(const detail::TensorFile& /*file*/, const Settings& /*settings*/,
                                    const detail::Catalogue& /*catalogue*/) {
    return [own = current](const detail::CountQuery& query, std::span<float> row) {
      with_model(own, [&](nb::handle model) {
        const auto best =
            nb::cast<std::vector<std::size_t>>(model.attr("rank")(std::vector(query.items.begin(), query.items.end())));
        for (std::size_t place = best.size(); place-- > 0;) {
          if (best[place] < row.size()) row[best[place]] = static_cast<float>(best.size() - place);
        }
      });
    };
  }

 private:
  /// Its exception ends the comparison, and reaches the caller with its traceback.
  template <class Use>
  static void with_model(Current own, const Use& use) {
    const nb::gil_scoped_acquire gil;
    try {
      use(nb::handle(own.model));
    } catch (const nb::python_error&) {
      own.caller->keep_current_exception();
      throw detail::cli::Exit{1};
    }
  }
};

inline Method method_for(PythonCaller& caller, nb::handle model) {
  using Model = detail::CountBased<OwnMethod, Host>;
  Method method = method_of<Model>();
  method.title = method.name = nb::cast<std::string>(model.attr("name"));
  method.revision = nb::cast<std::string>(model.attr("revision"));
  method.fit = [own = OwnMethod::Current{&caller, model.ptr()}](const Split& data, const Settings& settings,
                                                                const FitOptions& options) {
    OwnMethod::current = own;
    return fit<Model>(data, settings, options);
  };
  return method;
}

}  // namespace cdib::python
