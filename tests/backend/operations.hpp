#pragma once

#include "backend/attention.hpp"
#include "backend/layers.hpp"
#include "backend/loops.hpp"
#include "backend/recurrence.hpp"
#include "backend/scores.hpp"

namespace cdib::detail::testing {

/// The operations for which a backend may choose a kernel by the size.
template <class Device>
void check_products_and_scatters(Device& device) {
  SUBCASE("scatter_add") {
    check_scatter_add(device, 1, 1, 1);
    check_scatter_add(device, 64, 5, 2);
    check_scatter_add(device, 1001, 9, 1);
    check_scatter_add(device, 517, 37, 17);
    check_scatter_add(device, 300, 3, 70001);
    check_scatter_add(device, 70, 131, 9);
    check_scatter_add(device, 8209, 2, 70001);  // more rows than are searched, or than CUB sorts in one kernel
  }
  SUBCASE("linear") {
    for (const bool adds : {false, true}) {
      check_linear(device, {.rows = 1, .inputs = 1, .outputs = 1, .adds = adds});
      check_linear(device, {.rows = 1, .inputs = 70, .outputs = 130, .gelu = true, .adds = adds});
      check_linear(device, {.rows = 7, .inputs = 5, .outputs = 3, .addend_per_row = true, .adds = adds});
      check_linear(device, {.rows = 301, .inputs = 37, .outputs = 1, .adds = adds});
      check_linear(device, {.rows = 128, .inputs = 64, .outputs = 32, .adds = adds});
      check_linear(device, {.rows = 263, .inputs = 19, .outputs = 45, .gelu = true, .dropout = true, .adds = adds});
      check_linear(device, {.rows = 131,
                            .inputs = 33,
                            .outputs = 33,
                            .addend_per_row = true,
                            .gelu = true,
                            .dropout = true,
                            .adds = adds,
                            .input_is_addend = true});
    }
    check_linear(device, {.rows = 1, .inputs = 3, .outputs = 3, .input_is_addend = true});
    check_linear(device, {.rows = 4211, .inputs = 2, .outputs = 3});
    check_linear(device, {.rows = 2, .inputs = 3, .outputs = 4099, .gelu = true, .weight_alone = true});
  }
}

/// The one test of "cdib/backend/operations.hpp", for every backend. Few of its sizes are a multiple of any tile.
template <class Device>
void check_operations(Device& device) {
  SUBCASE("transfers") {
    for (const int count : {1, 13, 1000, 700001}) check_transfers(device, count);
  }
  SUBCASE("loops") {
    for (const auto& [rows, cols] :
         std::vector<std::pair<int, int>>{{1, 1}, {1, 9001}, {701, 1}, {3, 300}, {261, 37}}) {
      check_loops(device, rows, cols);
    }
  }
  check_products_and_scatters(device);
  SUBCASE("sum_segments") {
    check_sum_segments(device, 9, 1, false, true);
    check_sum_segments(device, 131, 37, true, false);
  }
  SUBCASE("first_places") {
    check_first_places(device, 1, 1);
    check_first_places(device, 777, 300);
  }
  SUBCASE("adam") {
    for (const int size : {64, 192, 9024}) check_adam(device, size);
  }
  SUBCASE("norm") {
    for (const bool adds : {false, true}) {
      check_norm(device, {.rows = 1, .width = 5, .adds = adds});
      check_norm(device, {.rows = 9, .width = 64, .dropout = true, .adds = adds});
      check_norm(device, {.rows = 2, .width = 301, .branch = true, .adds = adds, .constant_input = true});
      check_norm(device, {.rows = 263, .width = 37, .branch = true, .dropout = true, .adds = adds});
      check_norm(device,
                 {.rows = 5, .width = 33, .branch = true, .dropout = true, .adds = adds, .input_is_branch = true});
    }
  }
  SUBCASE("attention") {
    std::vector<int> every_length(70);
    std::iota(every_length.begin(), every_length.end(), 1);
    check_attention(device, {every_length, 1, 3, false, true, true});
    for (const bool last_only : {false, true}) {
      check_attention(device, {{1}, 1, 1, last_only, true});
      check_attention(device, {{5, 33}, 2, 32, last_only});
      check_attention(device, {{1, 200, 32, 97, 2, 65}, 2, 7, last_only, true, true});
      check_attention(device, {{40, 7, 1, 35}, 2, 75, last_only, true, false, true});
      check_attention(device, {{3, 2, 9}, 64, 2, last_only, false, true, true});
      check_attention(device, {{1, 70, 33, 40, 2}, 2, 7, last_only, true, true, last_only, false});
    }
  }
  SUBCASE("gru") {
    check_gru(device, {1}, 1);
    check_gru(device, {3, 9, 1, 9, 2, 7, 4, 4, 8, 1, 6, 5}, 70);
    check_gru(device, {2, 4}, 131);
  }
  SUBCASE("cross_entropy") {
    for (const bool adds : {false, true}) {
      check_cross_entropy(device, {.rows = 1, .items = 1, .width = 1, .adds = adds});
      check_cross_entropy(device, {.rows = 5, .items = 33, .width = 64, .seen_bias = 2, .lists = false, .adds = adds});
      check_cross_entropy(device, {.rows = 101, .items = 211, .width = 19, .seen_bias = -1.5F, .adds = adds});
      check_cross_entropy(device, {.rows = 7,
                                   .items = 1301,
                                   .width = 37,
                                   .item_bias = true,
                                   .seen_bias = CrossEntropyOp::impossible,
                                   .adds = adds});
    }
    check_cross_entropy(device,
                        {.rows = 99, .items = 307, .width = 5, .item_bias = true, .seen_bias = 1, .unbiased = true});
    check_cross_entropy(device, {.rows = 4201, .items = 2, .width = 3, .seen_bias = 1});
    check_cross_entropy(device, {.rows = 301, .items = 300, .width = 2, .seen_bias = 120});
    check_cross_entropy(device, {.rows = 9, .items = 500, .width = 8, .item_bias = true, .spread = 50});
    check_cross_entropy(device, {.rows = 35, .items = 140009, .width = 1, .seen_bias = 6});
  }
  SUBCASE("sum_exponentials") {
    for (const bool adds : {false, true}) {
      check_exponentials(device, 1, 1, 1, adds);
      check_exponentials(device, 101, 211, 19, adds);
    }
    check_exponentials(device, 7, 1301, 70, false);
    check_exponentials(device, 9, 50, 2, false, 200);
    check_exponentials(device, 35, 140009, 1, false);
  }
  SUBCASE("ranking") {
    check_ranking(device, {.rows = 37, .items = 1301, .width = 5, .k = 9, .exclude_seen = true, .own_scores = true});
    check_ranking(device, {.rows = 1, .items = 1, .width = 1, .k = 1});
    check_ranking(device, {.rows = 1, .items = 1301, .width = 70, .k = 10, .seen_bias = true});
    check_ranking(
        device, {.rows = 3, .items = 40, .width = 8, .k = 5, .seen_bias = true, .exclude_seen = true, .lists = false});
    check_ranking(device, {.rows = 2, .items = 2100, .width = 5, .k = 1500, .deny = true});
    for (const bool awkward : {false, true}) {
      check_ranking(device, {.rows = 9,
                             .items = 600,
                             .width = 3,
                             .k = 7,
                             .seen_bias = !awkward,
                             .exclude_seen = awkward,
                             .terms = true,
                             .awkward = awkward});
      check_ranking(device, {.rows = 53, .items = 531, .width = 3, .k = 7, .seen_bias = true, .awkward = awkward});
      check_ranking(device, {.rows = 19, .items = 77, .width = 2, .k = 100, .exclude_seen = true, .awkward = awkward});
      check_ranking(device, {.rows = 17,
                             .items = 300,
                             .width = 37,
                             .k = 64,
                             .seen_bias = true,
                             .exclude_seen = true,
                             .allow = true,
                             .deny = true,
                             .awkward = awkward});
    }
    check_ranking(device, {.rows = 35, .items = 140009, .width = 2, .k = 3, .seen_bias = true, .exclude_seen = true});
  }
}

}  // namespace cdib::detail::testing
