#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/data/item_vectors.hpp"
#include "cdib/text/embedder.hpp"

#if CDIB_DEFINES_ENGINE
#include <mutex>

#include "cdib/text/read_text_model.hpp"
#endif

namespace cdib {

struct EncodeOptions {
  int threads = 0;  ///< On the host; 0: all of them.
  /// Gets how many of the texts are done, before each layer of each batch and at the end. It may throw, to stop.
  std::function<void(std::size_t done, std::size_t total)> on_progress{};
};

/// A pretrained BERT that gives a text a vector. Copies share it, and calls from several threads take turns.
class TextEncoder {
 public:
  /// From a Hugging Face folder.
  template <class Backend = Host>
  static TextEncoder load(const std::filesystem::path& folder) {
    return {folder, &detail::make_embedder<typename Backend::Device>};
  }

  /// For the library alone.
  CDIB_ENGINE TextEncoder(const std::filesystem::path& folder, detail::EmbedderMaker make);

  int width() const { return width_; }
  const std::string& source() const { return source_; }
  /// Of the weights, the vocabulary and the settings.
  const std::string& fingerprint() const { return fingerprint_; }

  /// With [CLS] and [SEP], and cut to the model's maximum length.
  CDIB_ENGINE std::vector<int> tokens(std::string_view text) const;

  /// The texts are UTF-8. On the host, a vector's bits depend neither on the other texts nor on the threads.
  CDIB_ENGINE Vectors encode(std::span<const std::string> texts, const EncodeOptions& options = {}) const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::string source_, fingerprint_;
  int width_ = 0, longest_ = 0;
};

#if CDIB_DEFINES_ENGINE

struct TextEncoder::Shared {
  detail::WordPiece tokenizer;
  std::unique_ptr<detail::Embedder> embedder;
  std::mutex turn;
};

CDIB_ENGINE TextEncoder::TextEncoder(const std::filesystem::path& folder, detail::EmbedderMaker make)
    : shared_(std::make_shared<Shared>()), source_(folder.string()) {
  detail::require_unicode();
  detail::TextModel model = detail::read_text_model(folder);
  shared_->tokenizer = std::move(model.tokenizer);
  shared_->embedder = make(model.config, model.weights);
  fingerprint_ = model.fingerprint;
  width_ = model.config.width;
  longest_ = model.config.longest;
}

CDIB_ENGINE std::vector<int> TextEncoder::tokens(std::string_view text) const {
  return shared_->tokenizer.tokens_of(text, longest_);
}

CDIB_ENGINE Vectors TextEncoder::encode(std::span<const std::string> texts, const EncodeOptions& options) const {
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (!detail::is_utf8(texts[i])) throw InputError(detail::concat("text number ", i + 1, " is not UTF-8"));
  }
  Vectors vectors{width_, std::vector<float>(texts.size() * width_)};
  std::size_t done = 0;
  const auto report = [&] {
    if (options.on_progress) options.on_progress(done, texts.size());
  };
  while (done < texts.size()) {
    detail::TokenBatch batch;
    while (done + batch.texts() < texts.size() && batch.rows() < shared_->embedder->batch_rows())
      batch.add(tokens(texts[done + batch.texts()]));
    const std::lock_guard lock(shared_->turn);
    shared_->embedder->embed(batch, options.threads, report, &vectors.values[done * width_]);
    done += batch.texts();
  }
  report();
  return vectors;
}

#endif

}  // namespace cdib
