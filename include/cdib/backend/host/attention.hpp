#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/matmul.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// One thread's attention. It takes `lanes` queries of one head at a time, in a tile with a row for each key and a
/// lane for each query: the softmax then runs down the lanes, and keys that no query sees are never touched.
/// The backward pass recomputes the tile, which is cheaper than fetching it from memory.
class AttentionTiles {
 public:
  /// Distance tables have `lanes` entries on either side, for keys after their query and for idle lanes.
  static int table_size(const AttentionOp& op) { return op.distances() + 2 * lanes; }

  static std::size_t scratch_size(const AttentionOp& op) {
    const int head_width = op.queries.cols / op.heads;
    return 3 * packed_size(op.windows.longest, lanes) + packed_size(head_width, lanes) +
           packed_size(std::max(op.windows.longest, lanes), head_width) + op.heads * table_size(op);
  }

  AttentionTiles(const AttentionOp& op, float* scratch)
      : op_(op),
        width_(op.queries.cols),
        head_width_(width_ / op.heads),
        scale_(1 / std::sqrt(static_cast<float>(head_width_))),
        weights_(scratch),
        kept_(weights_ + packed_size(op.windows.longest, lanes)),
        gradients_(kept_ + packed_size(op.windows.longest, lanes)),
        transposed_(gradients_ + packed_size(op.windows.longest, lanes)),
        packed_(transposed_ + packed_size(head_width_, lanes)),
        biases_(packed_ + packed_size(std::max(op.windows.longest, lanes), head_width_)) {
    // The causal mask is a very low bias at negative distances.
    std::fill_n(biases_, op.heads * table_size(op), 0.F);
    for (int head = 0; head < op.heads; ++head) {
      float* table = biases_ + head * table_size(op);
      std::fill_n(table, lanes, CrossEntropyOp::impossible);
      if (op.distance_bias == nullptr) continue;
      std::copy_n(op.distance_bias + head * op.distances(), op.distances(), table + lanes);
    }
  }

  void forward(int window, Matrix out) {
    for_each_tile(window, [&](const Tile& tile) {
      multiply(by_query(weigh(tile)), tile.queries, rows_of(values(tile), tile.keys),
               into(&out(tile.query_row, tile.column), width_));
    });
  }

  void backward(int window, ConstMatrix out_gradient, const AttentionGradients& to, float* distance_sums) {
    if (!to.keys_values.adds) {
      std::fill_n(to.keys_values.data + op_.keys_values.index(op_.windows.offsets[window], 0),
                  op_.windows.length(window) * 2 * width_, 0.F);
    }
    for_each_tile(window, [&](const Tile& tile) {
      const float* kept = weigh(tile);
      const Strided from_above = strided(out_gradient).from(tile.query_row, tile.column);
      multiply(values(tile), tile.keys, columns_of(from_above, tile.queries), into(gradients_, lanes));
      through_softmax(tile, kept, distance_sums);

      const Output to_keys = into(to.keys_values.data, 2 * width_, true).from(tile.key_row, tile.column);
      multiply({kept, lanes}, tile.keys, rows_of(from_above, tile.queries), to_keys.from(0, width_));
      multiply({gradients_, lanes}, tile.keys, rows_of(queries(tile), tile.queries), to_keys);
      multiply(by_query(gradients_), tile.queries, rows_of(keys(tile), tile.keys),
               into(to.queries.data, width_, to.queries.adds).from(tile.query_row, tile.column));
    });
  }

 private:
  struct Tile {
    int head, column;
    int query_row, position, queries;  // the first query's row and its position in the window
    int key_row, keys;
  };

  template <class Visit>
  void for_each_tile(int window, const Visit& visit) const {
    const int start = op_.windows.offsets[window];
    const int up_to_last = op_.windows.last[window] - start + 1;
    const int end = op_.last_only ? up_to_last : op_.windows.length(window);
    for (int head = 0; head < op_.heads; ++head) {
      // A short tile goes first, where it has the fewest keys.
      int count = op_.last_only ? 1 : (end - 1) % lanes + 1;
      for (int position = op_.last_only ? end - 1 : 0; position < end; position += count, count = lanes) {
        visit({head, head * head_width_, op_.last_only ? window : start + position, position, count, start,
               op_.causal ? position + count : up_to_last});
      }
    }
  }

  Strided queries(const Tile& tile) const { return strided(op_.queries).from(tile.query_row, tile.column); }
  Strided keys(const Tile& tile) const { return strided(op_.keys_values).from(tile.key_row, tile.column); }
  Strided values(const Tile& tile) const { return keys(tile).from(0, width_); }
  static Strided by_query(const float* tile) { return {tile, 1, lanes}; }

  Panels rows_of(Strided matrix, int count) const { return pack_if_needed(matrix, count, head_width_, packed_); }
  Panels columns_of(Strided matrix, int count) const {
    return pack(matrix.transposed(), head_width_, count, transposed_).columns(0, lanes);
  }

  /// Where the distances from `key` to the tile's queries begin in a distance table.
  int distances(const Tile& tile, int key) const {
    return tile.head * table_size(op_) + lanes + op_.lookahead() + tile.position - key;
  }

  /// Fills `weights_` with the softmax, and returns it after dropout.
  const float* weigh(const Tile& tile) const {
    float* weights = weights_;
    multiply(keys(tile), tile.keys, columns_of(queries(tile), tile.queries), into(weights, lanes));
    const int size = tile.keys * lanes;
    const float scale = scale_;
    const float* bias = biases_ + distances(tile, 0);
    Lanes top = Lanes::of(CrossEntropyOp::impossible);
    for (int key = 0; key < tile.keys; ++key) {
      const Lanes logits = Lanes::at(bias - key).plus(scale, Lanes::at(weights + key * lanes));
      logits.store(weights + key * lanes);
      top = top.max(logits);
    }
    for (int i = 0; i < size; i += lanes) (Lanes::at(weights + i) - top).store(weights + i);
    CDIB_SIMD
    for (int i = 0; i < size; ++i) weights[i] = math::exp_negative(weights[i]);
    Lanes total = Lanes::of(0);
    for (int i = 0; i < size; i += lanes) total = total + Lanes::at(weights + i);
    const Lanes share = Lanes::of(1) / total;
    for (int i = 0; i < size; i += lanes) (Lanes::at(weights + i) * share).store(weights + i);
    if (!op_.dropout.active()) return weights;

    float* kept = kept_;
    const int position = tile.position;
    for (int key = 0; key < tile.keys; ++key) {
      const Dropout::Row keep = op_.dropout.row((tile.key_row + key) * op_.heads + tile.head);
      CDIB_SIMD
      for (int lane = 0; lane < lanes; ++lane)
        kept[key * lanes + lane] = weights[key * lanes + lane] * keep(position + lane);
    }
    return kept;
  }

  /// Turns `gradients_` from the gradient of the kept weights into that of the dot products.
  void through_softmax(const Tile& tile, const float* kept, float* distance_sums) const {
    float* gradients = gradients_;
    Lanes expected = Lanes::of(0);
    for (int i = 0; i < tile.keys * lanes; i += lanes)
      expected = expected + Lanes::at(gradients + i) * Lanes::at(kept + i);
    // Neighbouring keys add to overlapping entries, and a load that straddles a recent store stalls: so stride.
    float* sums = distance_sums + distances(tile, 0);
    for (int first = 0; first < packet_size; ++first) {
      for (int key = first; key < tile.keys; key += packet_size) {
        const int i = key * lanes;
        const Lanes logits = Lanes::at(gradients + i) * Lanes::at(kept + i) - Lanes::at(weights_ + i) * expected;
        (Lanes::at(sums - key) + logits).store(sums - key);
        (logits * Lanes::of(scale_)).store(gradients + i);
      }
    }
  }

  const AttentionOp& op_;
  int width_;
  int head_width_;
  float scale_;
  float* weights_;
  float* kept_;
  float* gradients_;
  float* transposed_;
  float* packed_;
  float* biases_;
};

[[gnu::noinline]] CDIB_ENGINE void attention(Device& device, const AttentionOp& op, Matrix out) {
  const int team = device.team_for(op.keys_values.size());
  const TeamScratch scratch(device, team, AttentionTiles::scratch_size(op));
  as_team(team, [&](Member member) {
    AttentionTiles tiles(op, scratch.of(member));
    const Range mine = share_of(op.windows, member);
    for (int window = mine.begin; window < mine.end; ++window) tiles.forward(window, out);
  });
}

[[gnu::noinline]] CDIB_ENGINE void attention_backward(Device& device, const AttentionOp& op, ConstMatrix out_gradient,
                                                      const AttentionGradients& to) {
  const int team = device.team_for(op.keys_values.size());
  const int table_size = AttentionTiles::table_size(op);
  const TeamScratch scratch(device, team, AttentionTiles::scratch_size(op));
  const TeamScratch distance_sums(device, team, op.heads * table_size);
  as_team(team, [&](Member member) {
    AttentionTiles tiles(op, scratch.of(member));
    std::fill_n(distance_sums.of(member), op.heads * table_size, 0.F);
    const Range mine = share_of(op.windows, member);
    for (int window = mine.begin; window < mine.end; ++window) {
      tiles.backward(window, out_gradient, to, distance_sums.of(member));
    }
  });
  if (to.distance_bias == nullptr) return;
  const Matrix total{to.distance_bias, op.heads, op.distances()};
  for (int other = 0; other < team; ++other) {
    const Matrix part{distance_sums.of(other), op.heads, table_size};
    for (int head = 0; head < total.rows; ++head) {
      for (int distance = 0; distance < total.cols; ++distance) total(head, distance) += part(head, lanes + distance);
    }
  }
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
