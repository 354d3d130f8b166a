// The tiny BERT of fixtures/text_model.py, against what transformers makes of it.
#include <doctest/doctest.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cdib/text/read_text_model.hpp"
#include "support/models.hpp"
#include "support/text_models.hpp"

namespace cdib::test {
namespace {

/// A copy of the model to change.
struct TinyBert : TempDir {
  nlohmann::json expected = json_fixture("text-model/expected.json");
  std::vector<std::string> texts = expected["texts"].get<std::vector<std::string>>();

  TinyBert() { std::filesystem::copy(std::filesystem::path(CDIB_FIXTURE_DIR) / "text-model", path()); }

  TextEncoder load() const { return TextEncoder::load(path()); }
  void remove(const char* file) const { std::filesystem::remove(*this / file); }

  void patch(const char* file, const std::string& changes) const {
    nlohmann::json json = nlohmann::json::parse(contents_of(*this / file));
    json.merge_patch(nlohmann::json::parse(changes));
    write(file, json.dump());
  }

  void pool(const char* config, const std::string& last_module = "Normalize") const {
    write("pool/config.json", config);
    write("modules.json", R"([{"type": "st.Transformer", "path": ""}, {"type": "st.Pooling", "path": "pool"},
                              {"type": "st.)" +
                              last_module + "\"}]");
  }

  void refuses(const std::string& words) const {
    const std::string message = error_of<InputError>([&] { load(); });
    CAPTURE(message);
    CHECK(message.find(words) != std::string::npos);
  }
};

}  // namespace

#ifndef CDIB_WITH_UTF8PROC
TEST_CASE("a build without utf8proc says what it lacks") {
  CHECK(error_of([] { TinyBert().load(); }).find("without utf8proc") != std::string::npos);
}
#endif

TEST_CASE("tokens are those of transformers, from either vocabulary") {
  if (!has_utf8proc()) return;
  const nlohmann::json tokenizers = TinyBert().expected["tokenizers"];
  for (const nlohmann::json& tokenizer : tokenizers) {
    const TinyBert bert;
    bert.patch("tokenizer_config.json", tokenizer["options"].dump());
    const TextEncoder from_json = bert.load();
    bert.remove("tokenizer.json");
    const TextEncoder from_lines = bert.load();
    CHECK(from_json.fingerprint() == from_lines.fingerprint());
    for (std::size_t i = 0; i < bert.texts.size(); ++i) {
      INFO(bert.texts[i], " under ", tokenizer["options"].dump());
      CHECK(from_json.tokens(bert.texts[i]) == tokenizer["tokens"][i].get<std::vector<int>>());
      CHECK(from_lines.tokens(bert.texts[i]) == from_json.tokens(bert.texts[i]));
    }
  }
}

TEST_CASE("vectors are those of transformers, however the weights are saved") {
  if (!has_utf8proc()) return;
  const TinyBert bert;
  for (const char* file : {"model.safetensors", "half.safetensors", "bfloat.safetensors"}) {
    bert.write("model.safetensors", contents_of(bert / file));
    CHECK(are_within(1e-5F, bert.load().encode(bert.texts).values, bert.expected["means"]));
    CHECK(bert.load().fingerprint() == "4025165624");  // saved models hold it, so no release may change it
  }
  const std::string before = bert.load().fingerprint();
  for (const char* config : {R"({"pooling_mode_cls_token": true})", R"({"pooling_mode": "cls"})"}) {
    bert.pool(config);
    CHECK(are_within(1e-5F, bert.load().encode(bert.texts).values, bert.expected["unit_cls"]));
    CHECK(bert.load().fingerprint() != before);
  }
  bert.write("sentence_bert_config.json", R"({"max_seq_length": 4})");
  CHECK(bert.load().tokens("green tea cup") == bert.load().tokens("green tea"));
}

TEST_CASE("a text's vector is the same in any batch, and a callback can stop the work") {
  if (!has_utf8proc()) return;
  const TinyBert bert;
  const TextEncoder encoder = bert.load();
  std::vector<std::string> texts;
  std::vector<float> alone;
  for (std::size_t i = 0; i < 300; ++i) {
    const std::string& text = texts.emplace_back(bert.texts[i * i % bert.texts.size()]);
    std::ranges::copy(encoder.encode({&text, 1}, {.threads = 1}).values, std::back_inserter(alone));
  }
  std::vector<std::size_t> reports;
  const auto stop_midway = [&](std::size_t done, std::size_t /*total*/) {
    if (reports.emplace_back(done) > 0) throw Error("stop");
  };
  CHECK(error_of([&] { encoder.encode(texts, {.on_progress = stop_midway}); }) == "stop");
  CHECK(reports.size() == 3);  // two layers of the first batch
  CHECK(reports.back() < texts.size());
  CHECK(encoder.encode(texts, {.threads = 3}).values == alone);
  CHECK(encoder.encode({}).values.empty());
  texts[1] = "cr\xE8me";
  CHECK(error_of<InputError>([&] { encoder.encode(texts); }) == "text number 2 is not UTF-8");
}

TEST_CASE("the text network's gradients are those of PyTorch") {
  const TinyBert bert;
  detail::TextModel model = detail::read_text_model(bert.path());
  const Settings settings = model.config.settings();
  detail::WeightLayout layout;
  const detail::TextNetwork network({layout, settings, 0, 0}, model.config);
  std::map<std::string, std::vector<float>> gradients;
  std::vector<detail::WeightPlace> places;
  for (const auto& entry : layout.entries()) {
    gradients[entry.name].resize(entry.weight.size());
    places.push_back({model.weights.tensors.at(entry.name).bytes.edit<float>().data(), gradients[entry.name].data()});
  }
  detail::TokenBatch batch;
  for (const nlohmann::json& tokens : bert.expected["tokenizers"][0]["tokens"])
    batch.add(tokens.get<std::vector<int>>());

  Host::Device device;
  const std::uint64_t key = 1;
  detail::Tape tape(device, places.data(), &key);
  const nn::Windows windows = batch.windows_on(device);
  const auto inputs = network.embedded(tape, batch.tokens_on(device), windows);
  const auto vectors = network.pooled(network.layers(inputs, windows, nn::Outputs::every), windows);
  nn::put_gradient(tape, vectors * vectors * vectors, detail::Constant{1});
  tape.backward();
  CHECK(are_within(1e-3F, gradients["0.attention.query.weight"], bert.expected["query_gradient"]));
  CHECK(are_within(1e-3F, gradients["positions"], bert.expected["position_gradient"]));
}

TEST_CASE("another architecture or a damaged folder is refused by name") {
  if (!has_utf8proc()) return;
  struct Fault {
    const char *file, *changes, *words;
  };
  for (const Fault& fault : std::vector<Fault>{
           {"config.json", R"({"model_type": "mpnet"})", R"(config.json: model_type is "mpnet")"},
           {"config.json", R"({"hidden_act": "relu"})", R"(hidden_act is "relu")"},
           {"config.json", R"({"layer_norm_eps": 1e-5})", "layer_norm_eps is 1e-05"},
           {"config.json", R"({"position_embedding_type": "relative_key"})", "relative_key"},
           {"config.json", R"({"hidden_size": null})", "hidden_size is missing"},
           {"config.json", R"({"hidden_size": "12"})", "must be a whole number"},
           {"config.json", R"({"num_attention_heads": 5})", "does not divide"},
           {"config.json", R"({"num_hidden_layers": 3})", "'encoder.layer.2.attention.self.query.weight' is missing"},
           {"config.json", R"({"intermediate_size": 21})", "has the shape [20,12], but config.json implies [21,12]"},
           {"tokenizer.json", R"({"model": {"type": "Unigram"}})", R"(tokenizer.json, in model: type is "Unigram")"},
           {"tokenizer.json", R"({"model": {"vocab": {"tea": 999}}})", "the id of the token 'tea'"},
           {"tokenizer.json", R"({"added_tokens": [{"content": "oolong", "normalized": true}]})", "'oolong'"},
           {"tokenizer_config.json", R"({"cls_token": "<s>"})", "lacks the token '<s>'"},
           {"tokenizer_config.json", R"({"do_lower_case": "no"})", "must be true or false"}}) {
    const TinyBert bert;
    bert.patch(fault.file, fault.changes);
    bert.refuses(fault.words);
  }

  // Each fault is met before the one above it.
  const TinyBert bert;
  detail::TensorFile weights = detail::read_tensor_file(bert / "model.safetensors", {.require_checksum = false});
  weights.tensors.at("embeddings.LayerNorm.bias").bytes.edit<float>()[3] = NAN;
  detail::write_tensor_file(bert / "model.safetensors", weights);
  bert.refuses("'embeddings.LayerNorm.bias' is not finite");
  std::filesystem::resize_file(bert / "model.safetensors", 9000);
  bert.refuses("model.safetensors is truncated");
  bert.remove("model.safetensors");
  bert.refuses("has no model.safetensors");
  bert.remove("tokenizer.json");
  bert.write("vocab.txt", "token\n" + contents_of(bert / "vocab.txt"));
  bert.refuses("vocab.txt has 111 tokens, but vocab_size in config.json is 110");
  bert.write("vocab.txt", "a\ncr\xE8me\n");
  bert.refuses("vocab.txt, line 2: the token is not UTF-8");
  bert.patch("tokenizer_config.json", R"({"tokenizer_class": "BertJapaneseTokenizer"})");
  bert.refuses("BertJapaneseTokenizer");
  bert.write("config.json", "{");
  bert.refuses("config.json is damaged");
  bert.pool(R"({"pooling_mode_mean_tokens": true})", "Dense");
  bert.refuses("the module 'st.Dense'");
  bert.pool(R"({"pooling_mode_mean_tokens": true, "pooling_mode_max_tokens": true})");
  bert.refuses("the pooling is 'max_tokens and mean_tokens'");
}

TEST_CASE("a model remembers its items' text, and takes new items only by the same") {
  if (!has_utf8proc()) return;
  const TinyBert bert;
  const TextEncoder encoder = bert.load();
  const EventLog log = synthetic_shop({.users = 60, .items = 53, .mean_events = 14});
  std::vector<std::vector<std::string>> rows{
      {"new", "Teapot", "green"}, {"twin", "Teapot. green", ""}, {"bare", "", "NA"}};
  for (int i = 1; i < log.item_count(); ++i) rows.push_back({std::string(log.item_ids[i]), "tea", std::to_string(i)});
  const ItemMetadata table({"id", "title", "kind"}, rows);
  const ItemText text{{"title", "3"}, "a: "};

  const Split data = split(log, PerUserRatio{}, {}, encode_items(encoder, table, log.item_ids, text));
  CHECK(std::ranges::count(data.item_vectors.find(log.item_ids[0]), 0.F) == encoder.width());  // it has no row
  fit<SasRec>(data, tiny()).save(bert / "shop");
  const Recommender model = Recommender::load(bert / "shop");
  CHECK(model.info().item_text.columns == std::vector<std::string>{"title", "kind"});

  std::size_t encoded = 0;
  const EncodeOptions counted{.on_progress = [&](std::size_t /*done*/, std::size_t total) { encoded = total; }};
  detail::EncodedTexts last;
  detail::encode_items(encoder, table, log.item_ids, text, counted, last);
  const ItemVectors all = detail::encode_items(encoder, table, table.ids(), model.info().item_text, counted, last);
  CHECK(encoded == 1);
  CHECK(std::ranges::equal(all.find("new"), encoder.encode(std::vector<std::string>{"a: Teapot. green"}).values));
  CHECK(std::ranges::equal(all.find(log.item_ids[7]), data.item_vectors.find(log.item_ids[7])));
  CHECK(std::ranges::count(all.find("bare"), 0.F) == encoder.width());
  CHECK(model.with_items(all).similar("new")[0].id == "twin");

  const auto refusal = [&](const TextEncoder& other, const ItemText& other_text) {
    return error_of<InputError>([&] { model.with_items(encode_items(other, table, table.ids(), other_text)); });
  };
  CHECK(refusal(encoder, {{"title"}, "a: "}).ends_with("other columns: title,kind"));
  CHECK(refusal(encoder, {text.columns}).ends_with("the prefix 'a: ', not ''"));
  bert.patch("tokenizer_config.json", R"({"do_lower_case": false})");
  for (const ItemText& given : {text, model.info().item_text})
    CHECK(refusal(bert.load(), given).find("another text encoder") != std::string::npos);
}

}  // namespace cdib::test
