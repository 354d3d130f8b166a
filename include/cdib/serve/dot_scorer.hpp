#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "cdib/backend/bytes.hpp"
#include "cdib/core/interruption.hpp"
#include "cdib/live/network.hpp"
#include "cdib/model/count_method.hpp"
#include "cdib/nn/ops/cross_entropy.hpp"
#include "cdib/serve/catalogue.hpp"
#include "cdib/serve/pair_terms.hpp"
#include "cdib/serve/scorer.hpp"
#include "cdib/serve/workspace.hpp"

namespace cdib::detail {

/// A model whose scores are dot products between a query and a table, unless it has its own.
template <class Device>
struct DotModel {
  std::vector<Bytes> weights;  // by number
  nn::Weight table;
  int longest = 1;  // how many recent items it reads
  std::function<nn::Logits<Inference<Device>>(Inference<Device>&, Indices items, Indices users, const Windows&)> logits;
  std::vector<Bytes> lookups{};
  bool has_own_scores = false;
  std::function<ConstMatrix(Inference<Device>&)> make_table{};  // optional: its values replace those of `table`
  std::vector<nn::ColumnFormula> columns{};
  CountScores count_scores{};                                  // optional: they are its own scores
  std::function<void(History, std::span<float>)> add_terms{};  // optional: adds to each item's score
};

template <class Device>
concept BoundsDots = requires(Device& device, ConstMatrix table) {
  quantise_items(device, table);
};

/// It depends on the backend alone, so a program compiles it once however many variants it has.
template <class Device>
class DotScorer final : public Scorer {
  using Workspace = typename Workspaces<Device>::Workspace;

 public:
  DotScorer(std::shared_ptr<Workspaces<Device>> workspaces, std::shared_ptr<const Catalogue> catalogue,
            DotModel<Device> model)
      : workspaces_(std::move(workspaces)), catalogue_(std::move(catalogue)), model_(std::move(model)) {
    workspaces_->with_one([&](Workspace& workspace) {
      Device& device = workspace.device;
      for (const Bytes& values : std::exchange(model_.weights, {}))
        weights_.push_back(owners_.emplace_back(place_on<float>(device, values)).get());
      for (const Bytes& list : std::exchange(model_.lookups, {})) lookups_.add(device, list);
      if (model_.make_table) replace_table(device);
      tie_order_ = copy_to(device, catalogue_->tie_order);
      index_ = index_items(device, table());
      copy_from(device, tie_order_.data(), 1);  // waits, since other workspaces will read all this
    });
  }

  std::vector<int> ranks(const Request& request, std::span<const int> targets) const override {
    std::vector<int> ranks(targets.size());
    for_each_batch(request, [&](Device& device, const ScoringOp& op, std::size_t first) {
      interruption_point(1, "cases ranked", first, targets.size());
      int* found = device.template take<int>(op.queries.rows);
      rank_targets(device, op, device.lend(targets.data() + first, op.queries.rows), found);
      device.download(found, op.queries.rows, ranks.data() + first);
    });
    return ranks;
  }

  TopItems top(const Request& request, int k, std::span<const std::uint8_t> allowed,
               std::span<const std::uint8_t> denied) const override {
    TopItems top{std::vector<int>(request.histories.size() * k), std::vector<float>(request.histories.size() * k)};
    if (k == 0) return top;
    for_each_batch(request, [&](Device& device, const ScoringOp& op, std::size_t first) {
      const std::size_t count = static_cast<std::size_t>(op.queries.rows) * k;
      int* items = device.template take<int>(count);
      auto* scores = device.template take<float>(count);
      top_items(device, op, Shortlist{k, lent(device, allowed), lent(device, denied), tie_order_.data()}, items,
                scores);
      device.download(items, count, top.items.data() + first * k);
      device.download(scores, count, top.scores.data() + first * k);
    });
    return top;
  }

  std::vector<float> scores(const Request& request, std::span<const int> items) const override {
    std::vector<float> scores;
    if (items.empty()) return scores;
    for_each_batch(request, [&](Device& device, const ScoringOp& op, std::size_t /*first*/) {
      scores = first_row_scores(device, op, items);
    });
    return scores;
  }

  std::vector<live::ItemScores> all_scores(const Request& request) const override {
    const bool by_bounds = has_bounds_for(request);
    std::vector<live::ItemScores> rows;
    for_each_batch(request, [&](Device& device, const ScoringOp& op, std::size_t /*first*/) {
      if constexpr (BoundsDots<Device>) {
        std::vector<float> bounds(by_bounds ? op.items : 0);
        const bool is_moderate = op.seen_bias == nullptr || std::abs(*op.seen_bias) < 1e25F;
        if (by_bounds && is_moderate && bound_dots(device, quantised_.data(), op.queries, bounds)) {
          // Rounded sums keep the order of their terms, so these stay bounds.
          add_bias_and_terms(device, op, {bounds.data(), 1, op.items});
          rows.emplace_back(std::move(bounds), rescorer(op));
          return;
        }
      }
      const Matrix scores = score_matrix(device, op);
      for (int r = 0; r < scores.rows; ++r) rows.emplace_back(copy_from(device, scores.row(r), scores.cols));
    });
    return rows;
  }

  /// The small copy is made by the first such request, for which no other waits. A batch reads the table once for many
  /// histories, and a small table stays in the cache.
  bool has_bounds_for([[maybe_unused]] const Request& request) const override {
    if constexpr (BoundsDots<Device>) {
      constexpr int fewest_values = 1 << 17, narrowest = 8;
      if (request.histories.size() != 1 || model_.has_own_scores || !request.pair_shares.empty() ||
          table().size() < fewest_values || table().cols < narrowest)
        return false;
      if (!is_begun_ && !is_begun_.exchange(true)) {
        workspaces_->with_one([&](Workspace& workspace) { quantised_ = quantise_items(workspace.device, table()); });
        is_quantised_ = quantised_.size() > 0;
      }
    }
    return is_quantised_;
  }

  Vectors query_vectors(const Request& request) const override {
    Vectors vectors{table().cols, std::vector<float>(request.histories.size() * table().cols)};
    for_each_batch(request, [&](Device& device, const ScoringOp& op, std::size_t first) {
      device.download(op.queries.data, op.queries.size(), vectors.values.data() + first * vectors.width);
    });
    return vectors;
  }

  Vectors item_vectors() const override {
    Vectors vectors{table().cols};
    workspaces_->with_one(
        [&](Workspace& workspace) { vectors.values = copy_from(workspace.device, table().data, table().size()); });
    return vectors;
  }

 private:
  ConstMatrix table() const { return {weights_[model_.table.number], model_.table.rows, model_.table.cols}; }

  static std::vector<float> first_row_scores(Device& device, const ScoringOp& op, std::span<const int> items) {
    const int count = static_cast<int>(items.size());
    int* rows = device.template take<int>(count);
    auto* found = device.template take<float>(count);
    device.zero(rows, count);
    score_pairs(device, op, Indices{rows, count}, Indices{device.lend(items.data(), count), count}, found);
    return copy_from(device, found, count);
  }

  /// It keeps a copy of all that the `op` of one query has in its workspace.
  live::ItemScores::Rescore rescorer(const ScoringOp& op) const {
    const Indices seen = op.seen_bias != nullptr ? op.seen.of(0) : Indices{};
    return [this, query = std::vector(op.queries.data, op.queries.row(1)),
            biased = std::vector(seen.data, seen.data + seen.count), bias = op.seen_bias != nullptr ? *op.seen_bias : 0,
            terms = op.terms.of(0),
            own_terms = std::vector(op.terms.of(0), op.terms.of(0) + (model_.add_terms ? op.items : 0))](
               std::span<const int> items) {
      const int begin = 0, count = static_cast<int>(biased.size());
      const ScoringOp again{.queries = {query.data(), 1, table().cols},
                            .index = index_.data(),
                            .items = table().rows,
                            .seen = {biased.data(), &begin, &count},
                            .seen_bias = &bias,
                            .terms = {own_terms.empty() ? terms : own_terms.data()},
                            .table = table().data};
      std::vector<float> scores;
      workspaces_->with_one([&](Workspace& workspace) {
        workspace.device.use_threads(1);
        workspace.device.recycle();
        scores = items.empty() ? copy_from(workspace.device, score_matrix(workspace.device, again).data, again.items)
                               : first_row_scores(workspace.device, again, items);
      });
      return scores;
    };
  }

  void replace_table(Device& device) {
    device.recycle();
    Inference<Device> pass(device, weights_.data(), lookups_.data());
    made_table_ = BufferOn<float, Device>(table().size());
    copy_rows(device, model_.make_table(pass), {made_table_.data()});
    weights_[model_.table.number] = made_table_.data();
  }

  /// Where a batch's scores exist whole, it takes few histories. No batch takes long, whatever the catalogue.
  std::size_t most_at_once(const Request& request, std::size_t first) const {
    const std::size_t few = std::max(1, 1024 * Device::inference_rows / table().rows);
    const bool are_whole = model_.has_own_scores || model_.add_terms || !request.pair_shares.empty();
    return std::min(are_whole ? few : 128 * few, request.histories.size() - first);
  }

  template <class T>
  static const T* lent(Device& device, std::span<const T> list) {
    return list.empty() ? nullptr : device.lend(list.data(), list.size());
  }

  ConstMatrix counted(Workspace& workspace, const Request& request, std::size_t first, std::size_t count) const {
    const int items = table().rows;
    std::vector<float>& scores = workspace.host_scores;
    scores.assign(count * items, 0);
    for (std::size_t h = first; h < first + count; ++h) {
      const History history = request.histories[h];
      const std::span row = std::span(scores).subspan((h - first) * items, items);
      // The cases of one basket follow each other, and share their history.
      const auto is_same = [&](History other) {
        return other.data() == history.data() && other.size() == history.size();
      };
      if (h > first && is_same(request.histories[h - 1])) {
        std::copy_n(row.data() - items, items, row.data());
      } else {
        const Times times = request.times.empty() ? Times() : request.times[h];
        model_.count_scores({live::recent_part(history), live::recent_part(times), request.time_unit}, row);
      }
    }
    return {workspace.device.lend(scores.data(), scores.size()), static_cast<int>(count), items};
  }

  /// A row for each history, which has the request's terms too.
  ItemTerms own_terms(Workspace& workspace, const Request& request, std::size_t first, std::size_t count) const {
    const int items = table().rows;
    const ItemTerms given{request.terms.empty() ? nullptr : request.terms.data(),
                          request.moments.empty() ? nullptr : request.moments.data(), items};
    workspace.terms.assign(count * items, 0);
    workspace.moments.resize(count);
    for (std::size_t h = 0; h < count; ++h) {
      const std::span row = std::span(workspace.terms).subspan(h * items, items);
      if (given.values != nullptr) std::copy_n(given.of(static_cast<int>(first + h)), items, row.begin());
      model_.add_terms(request.histories[first + h], row);
      workspace.moments[h] = static_cast<int>(h);
    }
    return {lent<float>(workspace.device, workspace.terms), lent<int>(workspace.device, workspace.moments), items};
  }

  /// Encodes the histories a batch at a time, and calls `use(device, op, the number of the batch's first history)`.
  template <class Use>
  void for_each_batch(const Request& request, const Use& use) const {
    workspaces_->with_one([&](Workspace& workspace) {
      Device& device = workspace.device;
      PackedHistories& packed = workspace.packed;
      device.use_threads(request.threads);
      for (std::size_t first = 0, count = 0; first < request.histories.size(); first += count) {
        device.recycle();
        count = packed.fill(request, first, most_at_once(request, first), model_.longest, table().rows,
                            Device::inference_rows);
        Inference<Device> pass(device, weights_.data(), lookups_.data(), index_.data());
        const Indices users = packed.users(device, catalogue_->users,
                                           request.users.empty() ? request.users : request.users.subspan(first));
        Windows windows = packed.windows(device);
        windows.columns = packed.columns(device, model_.columns, request, first, catalogue_->types);
        const auto logits = model_.logits(pass, packed.items(device), users, windows);
        const ItemTerms terms{
            lent(device, request.terms),
            lent(device, request.moments.empty() ? request.moments : request.moments.subspan(first, count)),
            table().rows};
        ScoringOp op{logits.states.view(),  index_.data(),        table().rows, packed.seen(device),
                     logits.seen_bias.data, request.exclude_seen, terms,        logits.own_scores};
        op.table = table().data;
        if (model_.count_scores) op.own_scores = counted(workspace, request, first, count);
        if (model_.add_terms) op.terms = own_terms(workspace, request, first, count);
        if (!request.pair_shares.empty())
          op = with_pair_terms(device, op, request.pair_shares.subspan(first), static_cast<float>(request.pair_weight));
        use(device, op, first);
      }
    });
  }

  std::shared_ptr<Workspaces<Device>> workspaces_;
  std::shared_ptr<const Catalogue> catalogue_;
  DotModel<Device> model_;
  Lookups lookups_;
  std::vector<std::shared_ptr<const float>> owners_;
  std::vector<const float*> weights_;
  BufferOn<float, Device> made_table_, index_;
  BufferOn<int, Device> tie_order_;
  mutable std::atomic<bool> is_begun_ = false, is_quantised_ = false;
  mutable Buffer<std::uint8_t, HostMemory> quantised_;
};

}  // namespace cdib::detail
