#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "cdib/core/interruption.hpp"
#include "cdib/text/tokenized_items.hpp"

namespace cdib::detail {

/// One pretrained BERT for items and for histories. Each policy that constructs it gets the same weights.
/// An item is a row of its tokens, each plus 1, and then zeros. Texts are put together on the host.
class JointTextNetwork {
 public:
  explicit JointTextNetwork(const nn::Builder& outer) : JointTextNetwork(outer.shared("text", pretrained), 0) {}

  /// The tokens of every item.
  nn::Weight tokens() const { return tokens_; }

  template <class Pass>
  nn::Tensor<Pass> of_items(const nn::Tensor<Pass>& items) const {
    std::vector<int> offsets(items.rows + 1);
    for (int r = 0; r <= items.rows; ++r) offsets[r] = r;
    return vectors(*items.pass, texts_of(items, offsets, item_start));
  }

  template <class Pass>
  nn::Tensor<Pass> of_histories(const nn::Tensor<Pass>& items, const Windows& windows) const {
    const std::vector<int> offsets = copy_from(items.pass->device(), windows.offsets, windows.count + 1);
    return vectors(*items.pass, texts_of(items, offsets, history_start));
  }

  /// A pretrained model decides its own sizes.
  static Settings with_sizes_of(Settings settings, const TextConfig& config) {
    const Settings sizes = config.settings();
    settings.width = sizes.width;
    settings.layers = sizes.layers;
    settings.heads = sizes.heads;
    settings.feed_forward = sizes.feed_forward;
    settings.order = sizes.order;
    settings.smoothing = sizes.smoothing;
    settings.own["text_vocabulary"] = config.vocabulary;
    settings.own["cls_pooling"] = config.pooling == Pooling::cls ? 1 : 0;
    double& longest = settings.own.emplace("history_tokens", usual_longest).first->second;
    longest = std::min<double>(longest, config.longest);
    return settings;
  }

 private:
  enum Mark : int { item_start, history_start, separator, end, marks };
  static constexpr int usual_longest = 256, longest_mark = 16;

  using Texts = std::vector<std::vector<int>>;

  JointTextNetwork(const nn::Builder& builder, int /*overload*/)
      : config_(config_of(builder)),
        network_(builder, config_),
        tokens_(builder.state(
            "tokens", builder.items(),
            builder.setting("item_tokens", 64, {1, 2048}, "how many tokens of an item's text are read"), {})),
        marks_(builder.state("marks", marks, longest_mark, {})) {
    builder.layout().has_varying_shapes = true;
  }

  static TextConfig config_of(const nn::Builder& builder) {
    return {.vocabulary = builder.setting("text_vocabulary", 30'522, {1, 1 << 23}, "as the text model has it"),
            .width = builder.width(),
            .layers = builder.read(&Settings::layers),
            .longest = builder.setting("history_tokens", usual_longest, {2 * longest_mark, 2048},
                                       "a history's text is cut to this many of its last tokens"),
            .pooling = builder.setting("cls_pooling", 0, {0, 1}, "as the text model has it") == 1 ? Pooling::cls
                                                                                                  : Pooling::mean};
  }

  static void put_tokens(std::span<const int> tokens, Matrix rows, int r) {
    for (int c = 0; c < rows.cols; ++c) rows(r, c) = c < std::ssize(tokens) ? static_cast<float>(tokens[c] + 1) : 0;
  }

  static void pretrained(const std::string& name, Matrix values, const nn::Start& start) {
    if (!start.events.text) throw Error("this model needs its items' texts");
    const TokenizedItems& text = *start.events.text;
    if (name == "tokens") {
      for (int item = 0; item < values.rows; ++item) put_tokens(text.tokens[item], values, item);
    } else if (name == "marks") {
      for (int r = 0; const auto& mark : {text.item_start, text.history_start, text.separator, text.end})
        put_tokens(mark, values, r++);
    } else {
      std::copy_n(text.weights.at(name).as<float>().begin(), values.size(),
                  values.data);  // of the positions, the first
    }
  }

  void append(std::span<const float> row, std::vector<int>& text) const {
    for (const float value : row) {
      if (value == 0) return;
      if (!(value >= 1 && value <= static_cast<float>(config_.vocabulary)) || value != std::floor(value))
        throw InputError("an item's tokens are damaged, or a view has changed them as if they were a vector");
      text.push_back(static_cast<int>(value) - 1);
    }
  }

  /// One for each stretch of rows. A text that is too long loses its beginning.
  template <class Pass>
  Texts texts_of(const nn::Tensor<Pass>& items, std::span<const int> offsets, Mark start) const {
    Pass& pass = *items.pass;
    const std::vector<float> rows = copy_from(pass.device(), items.data, items.view().size());
    const std::vector<float> mark_rows = copy_from(pass.device(), pass[marks_].data, marks_.size());
    std::array<std::vector<int>, marks> mark;
    for (int m = 0; m < marks; ++m) append(std::span(mark_rows).subspan(m * longest_mark, longest_mark), mark[m]);

    const std::size_t room = config_.longest - mark[start].size() - mark[end].size();
    Texts texts(offsets.size() - 1, mark[start]);
    for (std::size_t t = 0; t < texts.size(); ++t) {
      std::vector<int> words;
      for (int r = offsets[t]; r < offsets[t + 1]; ++r) {
        if (!words.empty()) words.insert(words.end(), mark[separator].begin(), mark[separator].end());
        append(std::span(rows).subspan(items.view().index(r, 0), items.cols), words);
      }
      texts[t].insert(texts[t].end(), words.end() - std::min(room, words.size()), words.end());
      texts[t].insert(texts[t].end(), mark[end].begin(), mark[end].end());
      if (texts[t].empty()) throw InputError("the text model's tokens for a text's start and end are damaged");
    }
    return texts;
  }

  template <class Tape>
  nn::Tensor<Tape> vectors(Tape& tape, const Texts& texts) const {
    TokenBatch batch;
    for (const std::vector<int>& text : texts) batch.add(text);
    const Windows windows = batch.windows_on(tape.device());
    const auto x = network_.embedded(tape, batch.tokens_on(tape.device()), windows);
    return network_.pooled(network_.layers(x, windows, nn::Outputs::every), windows);
  }

  /// A few at a time, since all their layers would not fit the memory.
  template <class Device>
  nn::Tensor<Inference<Device>> vectors(Inference<Device>& pass, const Texts& texts) const {
    const Matrix all = take_matrix(pass.device(), static_cast<int>(texts.size()), config_.width);
    const Matrix scratch = take_matrix(pass.device(), Device::inference_rows + config_.longest, config_.width);
    for (int done = 0; done < all.rows;) {
      TokenBatch batch;
      while (done + batch.texts() < all.rows && batch.rows() < Device::inference_rows)
        batch.add(texts[done + batch.texts()]);
      network_.infer(pass, batch, scratch.data, all.row(done),
                     [&] { interruption_point(1, "texts encoded", done, all.rows); });
      done += batch.texts();
    }
    return pass.constant(all);
  }

  TextConfig config_;
  TextNetwork network_;
  nn::Weight tokens_, marks_;
};

}  // namespace cdib::detail
