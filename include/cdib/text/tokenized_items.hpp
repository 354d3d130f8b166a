#pragma once

#include <vector>

#include "cdib/data/lists.hpp"
#include "cdib/model/tensor_file.hpp"
#include "cdib/text/network.hpp"

namespace cdib::detail {

/// All that fine-tuning starts from: a pretrained model, and a catalogue's texts in its tokens.
struct TokenizedItems {
  TextConfig config;
  TensorFile weights;                              // by the names of a `TextNetwork`
  Lists tokens{};                                  // of each item, without a prefix, [CLS] or [SEP]
  std::vector<int> item_start{}, history_start{};  // [CLS] and a prefix
  std::vector<int> separator{}, end{};             // between a history's items, and [SEP]
};

}  // namespace cdib::detail
