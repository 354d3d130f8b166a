// Encodes the lines of a file on one thread, and prints one JSON object: the processor time that this took, and each
// line's tokens. The vectors go to a file, so that a peer can check that it gives the same.
#include <cdib/serve/vector_files.hpp>
#include <cdib/text.hpp>
#include <ctime>
#include <exception>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 4) {
    std::cerr << "Usage: encode FOLDER LINES [VECTORS.npy]; without the last it only tokenizes\n";
    return 2;
  }
  const auto encoder = cdib::TextEncoder::load(argv[1]);
  std::ifstream in(argv[2]);
  if (!in) throw cdib::InputError(std::string("cannot read ") + argv[2]);
  std::vector<std::string> texts;
  cdib::Vocabulary numbers;
  nlohmann::json result;
  for (std::string line; std::getline(in, line); numbers.add(std::to_string(texts.size())))
    result["tokens"].push_back(encoder.tokens(texts.emplace_back(line)));
  if (argc == 4) {
    const std::clock_t start = std::clock();
    const cdib::Vectors vectors = encoder.encode(texts, {.threads = 1});
    result["seconds"] = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    cdib::save_vectors(argv[3], vectors, numbers);
  }
  std::cout << result << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
