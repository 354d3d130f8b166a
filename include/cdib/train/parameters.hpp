#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cdib/backend/bytes.hpp"
#include "cdib/io/model_tensors.hpp"
#include "cdib/nn/autograd/tape.hpp"
#include "cdib/nn/optim/lazy_table.hpp"
#include "cdib/nn/optim/optimiser.hpp"

namespace cdib::detail {

/// A model's weights on a device, with all that the optimiser keeps for them, and their way to and from files. Dense
/// weights lie end to end, so that their update is one pass and their exchange one message.
template <class Device>
class Parameters {
 public:
  Parameters(Device& device, const WeightLayout& layout, const TrainingEvents& events)
      : device_(device), entries_(layout.entries()), dense_(device, dense_size(layout)) {
    for (const WeightLayout::LookupEntry& entry : layout.lookups) {
      const std::vector<int> list = entry.make(events);
      const StoredTensor stored = StoredTensor::of<int>(list, {std::ssize(list)});
      lookups_.add(device, stored.bytes);
      if (!entry.name.starts_with(training_part)) served_lookups_[entry.name] = stored;
    }
    std::size_t offset = 0;
    writable_states_.resize(entries_.size());
    for (const Entry& entry : entries_) {
      const auto size = static_cast<std::size_t>(entry.weight.size());
      if (entry.learning == Learning::dense) {
        places_.push_back({dense_.weights.data() + offset, dense_.gradients.data() + offset});
        offset += aligned(size);
      } else if (entry.learning == Learning::none) {
        places_.push_back({writable_states_[entry.weight.number] = states_.emplace_back(size).data()});
      } else {
        const bool averaged = entry.learning == Learning::by_rows;
        const auto& table = tables_.try_emplace(entry.weight.number, device, entry.weight, averaged).first->second;
        places_.push_back({table.weights.data(), nullptr, true});
      }
    }
  }

  const WeightPlace* places() const { return places_.data(); }
  const Indices* lookups() const { return lookups_.data(); }
  float* const* writable_states() const { return writable_states_.data(); }
  const Optimiser<Device>& dense() const { return dense_; }
  const std::map<int, LazyTable<Device>>& tables() const { return tables_; }

  /// Sets a weight's first values, and their average.
  void set(const WeightLayout::Entry& entry, std::span<const float> values) {
    for (const Array& array : arrays_of(entry)) {
      if (array.prefix == "weights." || array.prefix == "averages.")
        device_.upload(values.data(), values.size(), array.data);
    }
  }

  void set_squares(const WeightLayout::Entry& entry, std::span<const float> values) {
    for (const Array& array : arrays_of(entry)) {
      if (array.prefix == "squares.") device_.upload(values.data(), values.size(), array.data);
    }
  }

  /// Adds the weights to evaluate after step `step`: all but the tables without an average.
  void add_averaged(TensorFile& file, double averaging, std::int64_t step) const {
    file.tensors.insert(served_lookups_.begin(), served_lookups_.end());
    for (const Entry& entry : entries_) {
      if (entry.learning == Learning::by_rows) {
        put(file, "", entry, tables_.at(entry.weight.number).averages_after(device_, averaging, step));
      } else if (entry.learning != Learning::by_rows_unaveraged) {
        put(file, "", entry, snapshot(device_, arrays_of(entry).back().data, entry.weight.size()));
      }
    }
  }

  void add_unaveraged(TensorFile& file) const {
    for (const Entry& entry : entries_) {
      if (entry.learning != Learning::by_rows_unaveraged) continue;
      put(file, "", entry, snapshot(device_, places_[entry.weight.number].values, entry.weight.size()));
    }
  }

  void drop_table_moments() {
    for (auto& numbered : tables_) numbered.second.squares = {};
  }

  /// The dense weights' gradients, and zeros for the others.
  TensorFile dense_gradients() const {
    TensorFile file;
    for (const Entry& entry : entries_) {
      const float* gradient = places_[entry.weight.number].gradient;
      put(file, "", entry,
          gradient != nullptr ? snapshot(device_, gradient, entry.weight.size())
                              : Bytes::copy_of(std::vector<std::byte>(entry.weight.size() * sizeof(float))));
    }
    return file;
  }

  /// Everything, good until the next step.
  TensorFile state() const {
    TensorFile file;
    for (const Entry& entry : entries_) {
      for (const auto& [prefix, data] : arrays_of(entry))
        put(file, prefix, entry, glimpse(device_, data, entry.weight.size()));
    }
    for (const auto& [number, table] : tables_) {
      file.tensors[touches_name(number)] = {
          std::string(dtype_of<std::int64_t>()), {table.rows}, glimpse(device_, table.touched_at.data(), table.rows)};
    }
    return file;
  }

  void restore(const TensorFile& checkpoint, std::int64_t step) {
    for (const Entry& entry : entries_) {
      for (const auto& [prefix, data] : arrays_of(entry))
        device_.upload(weight_in(checkpoint, prefix + entry.name, entry.weight).data(), entry.weight.size(), data);
    }
    for (const auto& [number, table] : tables_) {
      const auto touches = list_in<std::int64_t>(checkpoint, touches_name(number));
      const auto is_step = [&](std::int64_t touch) { return touch >= 0 && touch <= step; };
      if (std::ssize(touches) != table.rows || !std::all_of(touches.begin(), touches.end(), is_step)) {
        throw InputError(
            concat(checkpoint.source, " is damaged: '", touches_name(number), "' is no step for each row"));
      }
      device_.upload(touches.data(), touches.size(), table.touched_at.data());
    }
  }

 private:
  using Entry = WeightLayout::Entry;

  struct Array {
    std::string prefix;
    float* data;
  };

  static std::size_t aligned(std::size_t size) { return round_up<std::size_t>(size, 64); }

  static std::size_t dense_size(const WeightLayout& layout) {
    std::size_t size = 0;
    for (const Entry& entry : layout.entries())
      size += entry.learning == Learning::dense ? aligned(entry.weight.size()) : 0;
    return size;
  }

  std::string touches_name(int number) const { return "touched." + entries_[number].name; }

  /// The arrays of a weight's shape. An average comes last.
  std::vector<Array> arrays_of(const Entry& entry) const {
    float* values = places_[entry.weight.number].values;
    std::vector<Array> arrays{{"weights.", values}};
    if (entry.learning == Learning::dense) {
      const std::ptrdiff_t offset = values - dense_.weights.data();
      arrays.insert(arrays.end(), {{"means.", dense_.means.data() + offset},
                                   {"squares.", dense_.squares.data() + offset},
                                   {"averages.", dense_.averages.data() + offset}});
    } else if (entry.learning != Learning::none) {
      const LazyTable<Device>& table = tables_.at(entry.weight.number);
      arrays.push_back({"squares.", table.squares.data()});
      if (table.averaged()) arrays.push_back({"averages.", table.averages.data()});
    }
    return arrays;
  }

  static void put(TensorFile& file, const std::string& prefix, const Entry& entry, Bytes values) {
    file.tensors[prefix + entry.name] = {
        std::string(dtype_of<float>()), {entry.weight.rows, entry.weight.cols}, std::move(values)};
  }

  Device& device_;
  const std::vector<Entry>& entries_;
  Optimiser<Device> dense_;
  std::vector<BufferOn<float, Device>> states_;
  std::map<int, LazyTable<Device>> tables_;
  std::vector<WeightPlace> places_;
  std::vector<float*> writable_states_;
  Lookups lookups_;
  std::map<std::string, StoredTensor> served_lookups_;
};

}  // namespace cdib::detail
