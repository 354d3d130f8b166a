#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "cdib/core/math.hpp"
#include "cdib/core/matrix.hpp"
#include "cdib/core/random.hpp"

// What a backend implements. Besides a Device (see host/device.hpp) it has the functions named here, found through
// their first argument, the device. Every pointer is to the device's memory, and no sum depends on timing.
//
//   for_each(device, rows, cols, f)                 calls f(r, c) in any order
//   for_each_stretch(device, rows, cols, f)         calls f(r, first, end) for stretches of columns that tile each row
//   sum_rows(device, rows, cols, term, store)       calls store(r, the sum over c of term(r, c))
//   max_rows(device, rows, cols, term, store)       the same for the largest term
//   scatter_add(device, Indices, ConstMatrix rows, Matrix table)     table[indices[r]] += rows[r]
//   first_places(device, Indices, int* places)      places[i] = the first r with indices[r] == i, if there is one
//   with_late_sums(device, span, work)              calls work(), which only adds to the span and so may do it late
namespace cdib::detail {

/// Where a gradient goes. The first writer overwrites, which saves clearing the memory. Null if nobody needs it.
struct Gradient {
  float* data = nullptr;
  bool adds = false;

  CDIB_SHARED void put(std::ptrdiff_t i, float value) const { data[i] = math::select(adds, data[i], 0) + value; }
};

/// Sequences packed as consecutive rows, without padding. Each has 1 to `longest` rows.
struct Windows {
  int count = 0;
  int longest = 0;
  const int* offsets = nullptr;  // count + 1 of them
  Indices last{};                // for each window, the row that stands for it: its final one, unless it was cropped
  Indices window_of{};           // for each row
  Indices position_of{};         // for each row
  ConstMatrix columns{};  // a row for each event column, with a value for each row; none where the rows aren't events

  CDIB_SHARED int rows() const { return window_of.count; }
  CDIB_SHARED int length(int window) const { return offsets[window + 1] - offsets[window]; }
};

/// A list of distinct items for each row, such as those that its user had met before. Null lists are empty.
struct SeenItems {
  const int* items = nullptr;
  const int* begin = nullptr;
  const int* count = nullptr;

  CDIB_SHARED Indices of(int row) const {
    return items != nullptr ? Indices{items + begin[row], count[row]} : Indices{};
  }
};

/// sum_segments(device, Segments, ConstMatrix x, Gradient out): row s of `out` is the sum, over the entries e of
/// segment s, of weights[e] * x[rows[e]].
struct Segments {
  int count = 0;
  const int* offsets = nullptr;    // count + 1 of them
  const int* rows = nullptr;       // e itself, if null
  const float* weights = nullptr;  // 1, if null

  CDIB_SHARED int row(int entry) const { return rows != nullptr ? rows[entry] : entry; }
  CDIB_SHARED float weight(int entry) const { return weights != nullptr ? weights[entry] : 1; }
};

/// linear(device, op, Matrix out, float* derivatives): out = input weight + addend, then drop(GELU(out)) if `gelu`.
/// `derivatives`, unless null, receives the derivative of that last stage.
/// linear_backward(device, op, const float* derivatives, Matrix out_gradient, LinearGradients) may overwrite
/// `out_gradient`.
struct LinearOp {
  ConstMatrix input;
  ConstMatrix weight;  // inputs by outputs
  ConstMatrix addend;  // one row for all, or as many as the input has
  bool gelu = false;
  Dropout dropout;
};

struct LinearGradients {
  Gradient addend;  // written before `input`, which may be the same
  Gradient input;
  float* weight = nullptr;  // added to
};

/// norm(device, op, Matrix out, float* moments): out = drop(LayerNorm(input + drop(branch))). `moments`, unless null,
/// receives each row's mean and reciprocal standard deviation.
/// norm_backward(device, op, const float* moments, ConstMatrix out_gradient, NormGradients)
struct NormOp {
  /// A constant row, such as an item's vector of zeros, comes out as the bias either way. With 0 it passes no gradient
  /// back, where a few norms in a row would each multiply that by a million.
  CDIB_SHARED static float scale_for(float variance) { return variance > 0 ? 1 / sqrtf(variance + 1e-12F) : 0; }

  ConstMatrix input;
  const float* branch = nullptr;  // optional
  const float* gain = nullptr;
  const float* bias = nullptr;
  Dropout branch_dropout;
  Dropout out_dropout;
};

struct NormGradients {
  Gradient input;  // written before `branch`, which may be the same
  Gradient branch;
  float* gain = nullptr;  // added to
  float* bias = nullptr;  // added to
};

/// attention(device, op, Matrix out): attention within each window.
/// attention_backward(device, op, ConstMatrix out_gradient, AttentionGradients)
/// folded_attention(device, op, ConstMatrix weight, const float* bias, Matrix out) is optional. It is `attention` for
/// `last_only` without dropout, where `keys_values` are the rows that the weight and the bias would make those of.
struct AttentionOp {
  ConstMatrix queries;      // one for each row, or if `last_only` for each window's `last`
  ConstMatrix keys_values;  // each row's key, then its value
  Windows windows;
  bool last_only = false;
  int heads = 1;
  const float* distance_bias = nullptr;  // optional: heads by `distances()`
  Dropout dropout;                       // on the weights: row (key's row) * heads + head, column the query's position
  bool causal = true;                    // otherwise every query sees all keys up to its window's `last`

  /// A query's position less a key's is at least minus this. The distance bias starts there.
  CDIB_SHARED int lookahead() const { return causal ? 0 : windows.longest - 1; }
  CDIB_SHARED int distances() const { return lookahead() + windows.longest; }
};

struct AttentionGradients {
  Gradient queries;
  Gradient keys_values;
  float* distance_bias = nullptr;  // added to
};

/// cross_entropy(device, op, float* losses, CrossEntropyGradients): each row's loss under the softmax of
///   states[r] . table[i] + item_bias[i] + (seen_bias if r has seen i),
/// where `item_bias` is waived for the items in r's list `unbiased`;
/// and at once the gradient of scale * sum of weights[r] * losses[r], since the logits are never kept.
struct CrossEntropyOp {
  static constexpr float impossible = -1e30F;  // a bias that takes an item out of the softmax

  ConstMatrix states;
  ConstMatrix table;
  const int* targets = nullptr;
  const float* weights = nullptr;
  float scale = 1;
  const float* item_bias = nullptr;  // optional
  SeenItems seen;
  const float* seen_bias = nullptr;  // one number; optional
  SeenItems unbiased{};
};

struct CrossEntropyGradients {
  Gradient states;
  float* table = nullptr;      // added to
  float* seen_bias = nullptr;  // added to; optional
};

/// estimate_cross_entropy(device, op, GradientSamples, float* losses, CrossEntropyGradients) is optional. It is
/// `cross_entropy` by rounded scores, with the softmax's part of each row's gradient estimated from `count` draws.
struct GradientSamples {
  static constexpr int most = 1024;

  int count = 0;  // none: the exact gradient
  Draws draws{};
};

/// A number for each item, at each of some moments.
struct ItemTerms {
  const float* values = nullptr;  // optional
  const int* moments = nullptr;   // each query's; the first, if null
  int items = 0;

  CDIB_SHARED const float* of(int row) const {
    return values == nullptr || moments == nullptr ? values : values + std::ptrdiff_t{moments[row]} * items;
  }
  CDIB_SHARED float added_to(float score, int row, int item) const {
    return values != nullptr ? score + of(row)[item] : score;
  }
};

/// Scores are queries[r] . item i + (seen_bias if r has seen i) + r's term for i.
/// A pair gets the same score from all of these:
///   index_items(device, ConstMatrix table) -> Buffer          the table in the layout that the backend likes
///   score_pairs(device, op, Indices rows, Indices items, float* scores)     ignores `exclude_seen`
///   rank_targets(device, op, const int* targets, int* ranks)  from 1; ties and NaN rivals rank ahead of the target
///   top_items(device, op, Shortlist, int* items, float* scores)             k a row, best first, then -1
///   all_dots(device, op, Matrix dots)                         the dot products alone; `dots` may have spare columns
/// A backend in the host's memory may also have these, which let a request skip most items:
///   quantise_items(device, ConstMatrix table) -> Buffer       a small copy; empty where it can't make one
///   bound_dots(device, copy, ConstMatrix query, std::vector<float>& bounds)     no less than each dot product; or
///   false
struct ScoringOp {
  static constexpr int unranked = std::numeric_limits<int>::max();  // of an excluded target, or one that scores NaN

  ConstMatrix queries;
  const float* index = nullptr;
  int items = 0;
  SeenItems seen;
  const float* seen_bias = nullptr;  // one number; optional
  bool exclude_seen = false;
  ItemTerms terms{};
  ConstMatrix own_scores{};      // optional: they stand in for the dot products, and may have spare columns
  const float* table = nullptr;  // optional: the same items by rows, from which a few are quicker to read
};

/// In a shortlist, a NaN score counts and is reported as the lowest finite one.
struct Shortlist {
  int k = 0;
  const std::uint8_t* allowed = nullptr;  // optional: a flag for each item
  const std::uint8_t* denied = nullptr;   // optional
  const int* tie_order = nullptr;         // of equal scores, the item with the lower entry comes first
};

/// What changes from one Adam step to the next.
struct AdamRates {
  float step_size = 0;     // the learning rate over 1 - beta1^t
  float square_scale = 1;  // 1 / (1 - beta2^t)
  float ema_rate = 1;      // how far the EMA moves towards the new weights
  float learning_rate = 0;
};

/// adam(device, op): one pass that updates the moments, the weights and their average, and clears the gradients.
struct AdamOp {
  static constexpr float beta1 = 0.9F;
  static constexpr float beta2 = 0.999F;
  static constexpr float epsilon = 1e-8F;

  std::ptrdiff_t size = 0;  // a multiple of 64
  float* weights = nullptr;
  float* gradients = nullptr;
  float* means = nullptr;
  float* squares = nullptr;
  float* averages = nullptr;
  const AdamRates* rates = nullptr;
};

}  // namespace cdib::detail
