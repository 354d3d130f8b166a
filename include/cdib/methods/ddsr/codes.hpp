#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// The items' codes. A table of code vectors has one book after another.
struct Codes {
  MatrixView<const int> by_book;
  int size;

  CDIB_SHARED int row_for(int book, int code) const { return book * size + code; }
};

/// The rows of each item's codes. With `kept`, a code stays with its item's probability, and is otherwise drawn anew.
struct PickCodes {
  Codes codes;
  Indices items;
  const float* kept;
  Draws draws;
  MatrixView<int> out;

  CDIB_SHARED void operator()(int r, int book) const {
    const bool stays = kept == nullptr || draws.row(r).uniform(2 * book) < kept[r];
    out(r, book) =
        codes.row_for(book, stays ? codes.by_book(book, items[r]) : draws.row(r).below(2 * book + 1, codes.size));
  }
};

struct SumOverCodes {
  Codes codes;
  ConstMatrix vectors;

  CDIB_SHARED float operator()(int item, int c) const {
    float sum = 0;
    for (int book = 0; book < codes.by_book.rows; ++book)
      sum += vectors(codes.row_for(book, codes.by_book(book, item)), c);
    return sum;
  }
};

/// The mean cross-entropy of the target's code in each book.
template <class Tape>
struct CodeEntropy {
  nn::Tensor<Tape> states, vectors;
  Codes codes;
  nn::Targets targets;

  nn::Tensor<Tape> minimise(float weight) const {
    const float share = 1 / static_cast<float>(codes.by_book.rows);
    nn::Tensor<Tape> losses = nn::filled_column(states, 0);
    for (int book = 0; book < codes.by_book.rows; ++book) {
      const Indices wanted = pick(states.pass->device(), {codes.by_book.row(book), codes.by_book.cols}, targets.items);
      const nn::CrossEntropy<Tape> loss{{states, nn::rows(vectors, codes.row_for(book, 0), codes.size)},
                                        {wanted, targets.weights}};
      losses = nn::mix(1, losses, share, loss.row_losses(share * weight));
    }
    return nn::detached(nn::mean(losses, targets.weights));
  }
};

}  // namespace cdib::detail
