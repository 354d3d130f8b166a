#include "cdib/io/safetensors.hpp"

#include <doctest/doctest.h>

#include <sstream>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace cdib::test {
namespace {

detail::TensorFile sample_tensor_file() {
  using detail::StoredTensor;
  detail::TensorFile file;
  file.metadata = {{"author", "Zoë"}, {"settings", R"({"a":[[[["\\"]]]]})"}};
  file.tensors["bytes"] = StoredTensor::of<std::uint8_t>(std::vector<std::uint8_t>{7, 8, 9}, {3});
  file.tensors["counts"] = StoredTensor::of<std::int32_t>(std::vector<std::int32_t>{-1}, {});
  file.tensors["empty"] = StoredTensor::of<float>({}, {0, 4});
  file.tensors["times"] = StoredTensor::of<std::int64_t>(std::vector<std::int64_t>{1LL << 40, -5}, {2});
  file.tensors["weights"] = StoredTensor::of<float>(std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3});
  return file;
}

std::string bytes_of(const detail::TensorFile& file) {
  const TempDir folder;
  detail::write_tensor_file(folder / "file", file);
  return contents_of(folder / "file");
}

std::string bytes_with_header(const std::string& header, std::size_t data_size) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + std::string(data_size, '\0');
}

std::string refusal_of_bytes(const std::string& bytes, const detail::TensorFileOptions& options = {}) {
  std::istringstream in(bytes);
  return error_of<InputError>([&] { detail::read_tensor_file(in, "file", options); });
}

std::uint32_t crc_of(std::string_view text) {
  detail::Crc32 crc;
  crc.add(std::as_bytes(std::span(text)));
  return crc.value();
}

TEST_CASE("CRC-32 gives the standard check values") {
  CHECK(crc_of("") == 0);
  CHECK(crc_of("123456789") == 0xCBF43926);
  CHECK(crc_of("The quick brown fox jumps over the lazy dog") == 0x414FA339);
}

TEST_CASE("a tensor file reads back as it was written, and writes again to the same bytes") {
  const TempDir folder;
  const auto written = sample_tensor_file();
  detail::write_tensor_file(folder / "file", written);
  const auto read = detail::read_tensor_file(folder / "file");
  CHECK(read.metadata == written.metadata);
  CHECK(read.tensors == written.tensors);
  CHECK(read.at("times").as<std::int64_t>()[1] == -5);
  CHECK(bytes_of(read) == contents_of(folder / "file"));

  CHECK(error_of<InputError>([&] { read.at("times").as<float>(); }) == "a tensor holds I64 in place of F32");
  CHECK(error_of<InputError>([&] { read.at("bias"); }) ==
        (folder / "file").string() + ": the tensor 'bias' is missing");
}

TEST_CASE("the checksum is the CRC-32 of every byte but its own") {
  const auto bytes = bytes_of(sample_tensor_file());
  CHECK(std::stoul(bytes.substr(43, 8), nullptr, 16) == crc_of(bytes.substr(0, 43) + bytes.substr(51)));
}

TEST_CASE("every truncation of a tensor file is refused, and so is an addition") {
  const auto bytes = bytes_of(sample_tensor_file());
  CHECK(refusal_of_bytes("") == "file is empty");
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    CHECK(refusal_of_bytes(bytes.substr(0, size)).starts_with("file is truncated"));
  }
  CHECK(refusal_of_bytes(bytes + "\r\n") == "file is damaged: 2 bytes follow its last tensor");
}

TEST_CASE("a change to any byte is refused, even in a tensor that is not kept") {
  const auto bytes = bytes_of(sample_tensor_file());
  const detail::TensorFileOptions options{.keep = [](std::string_view name) { return name == "times"; }};
  std::istringstream in(bytes);
  const auto kept = detail::read_tensor_file(in, "file", options);
  CHECK(kept.tensors.size() == 1);
  CHECK(kept.at("times") == sample_tensor_file().at("times"));

  for (std::size_t at = 0; at < bytes.size(); ++at) {
    for (const int flip : {1, 2, 4, 8, 16, 32, 64, 128, ' ' ^ '\n'}) {
      auto altered = bytes;
      altered[at] = static_cast<char>(altered[at] ^ flip);
      CHECK_MESSAGE(!refusal_of_bytes(altered, options).empty(), "byte ", at, " xor ", flip);
    }
  }
}

TEST_CASE("a malformed header is refused with the reason") {
  const auto reason = [](const std::string& header) {
    return refusal_of_bytes(bytes_with_header(header, 8), {.require_checksum = false});
  };
  const auto tensor = [&](const char* dtype, const char* shape, const char* offsets) {
    return reason(
        detail::concat(R"({"t":{"dtype":)", dtype, R"(,"shape":)", shape, R"(,"data_offsets":)", offsets, "}}"));
  };
  const char* const f32 = R"("F32")";
  CHECK(tensor(f32, "[2]", "[0,8]").empty());
  for (const char* foreign : {"null", R"({"checksum":"md5:0"})"}) {
    CHECK(reason(detail::concat(R"({"__metadata__":)", foreign,
                                R"(,"t":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})"))
              .empty());
  }
  CHECK(tensor(f32, "[3]", "[0,8]").ends_with("does not match its size"));
  CHECK(tensor(f32, "[2]", "[8,0]").ends_with("does not match its size"));
  CHECK(tensor(f32, "[4611686018427387906]", "[0,8]").ends_with("does not match its size"));  // 8 modulo 2^64
  CHECK(tensor(f32, "[18446744073709551615]", "[0,8]").ends_with("does not match its size"));
  CHECK(tensor(f32, "[1000000000000]", "[0,4000000000000]").starts_with("file is truncated"));
  CHECK(tensor(f32, "[1]", "[4,8]").ends_with("leaves a gap or overlaps another"));
  CHECK(tensor(R"("F33")", "[2]", "[0,8]").ends_with("unknown dtype"));
  for (const auto& message : {tensor(f32, "[-2]", "[0,8]"), tensor(f32, "[2.0]", "[0,8]"), tensor(f32, "2", "[0,8]"),
                              tensor(f32, "[2]", "[8]"), tensor("4", "[2]", "[0,8]"), reason(R"({"t":null})")}) {
    CHECK(message.ends_with("lacks a valid dtype, shape or data_offsets"));
  }
  CHECK(reason(R"({"__metadata__":{"version":1}})").ends_with("not a map of strings"));
  CHECK(reason(R"({"t":1e999})").ends_with("not a JSON object"));
  CHECK(reason(R"({"t":)" + std::string(100'000, '[')).ends_with("nested too deeply"));
}

TEST_CASE("a foreign file is refused, by the caller's reason before ours") {
  const auto foreign = bytes_with_header(R"({"__metadata__":{"format":"pt"}})", 0);
  const auto name_format = [](const auto& metadata) { throw InputError(metadata.at("format")); };
  CHECK(refusal_of_bytes(foreign, {.check_metadata = name_format}) == "pt");
  CHECK(refusal_of_bytes(foreign).starts_with("file has no checksum"));
  CHECK(refusal_of_bytes("user,item,time\n1,2,3\n") == "file is not a safetensors file");

  const TempDir folder;
  CHECK(error_of<InputError>([&] { detail::read_tensor_file(folder / "x"); }).ends_with("No such file or directory"));
  CHECK(error_of<InputError>([&] { detail::read_tensor_file(folder.path()); }).ends_with("Is a directory"));
}

TEST_CASE("what could not be read back is not written") {
  auto file = sample_tensor_file();
  std::string reason;
  SUBCASE("a wrong shape") {
    file.tensors["weights"].shape = {7};
    reason = "does not match its size";
  }
  SUBCASE("Latin-1 text") {
    file.metadata["author"] = "Zo\xEB";
    reason = "'author' is not valid UTF-8";
  }
  SUBCASE("a reserved name") {
    file.metadata["checksum"] = "mine";
    reason = "is reserved";
  }
  CHECK(error_of<InputError>([&] { bytes_of(file); }).ends_with(reason));
}

TEST_CASE("a file from Python's safetensors package opens") {
  const auto path = shared_file("reference/sasrec-step.safetensors");
  if (!path) return;
  const auto file = detail::read_tensor_file(*path, {.require_checksum = false});
  CHECK(file.at("weight.items").shape.back() == 16);
  CHECK(file.at("loss.by_step").as<float>().size() == 10);
}

}  // namespace
}  // namespace cdib::test
