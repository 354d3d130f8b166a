#pragma once

#include "cdib/backend/backends.hpp"
#include "cdib/head/softmax.hpp"

namespace cdib {

/// Leaves the mask, generator or objective slot empty.
struct None {};

/// A model is a list of policies. `fit` builds and trains it, and checks there that each policy suits its slot.
template <class E, class M, class G, class O, class H = Softmax, class B = Host>
struct Model {
  using Encoder = E;
  using Mask = M;
  using Generator = G;
  using Objective = O;
  using Head = H;
  using Backend = B;

  template <class Other>
  using with_encoder = Model<Other, M, G, O, H, B>;
  template <class Other>
  using with_mask = Model<E, Other, G, O, H, B>;
  template <class Other>
  using with_generator = Model<E, M, Other, O, H, B>;
  template <class Other>
  using with_objective = Model<E, M, G, Other, H, B>;
  template <class Other>
  using with_head = Model<E, M, G, O, Other, B>;
  template <class Other>
  using on = Model<E, M, G, O, H, Other>;
};

/// A model with no second view, and no code or weights for one.
template <class Encoder, class Head = Softmax, class Backend = Host>
using Plain = Model<Encoder, None, None, None, Head, Backend>;

/// Trains a model on histories that an `Inventor` has made longer. Validation, test and serving read real events alone.
template <class M, class I>
struct Augmented : M {
  using Unaugmented = M;
  using Inventor = I;

  template <class Other>
  using on = Augmented<typename M::template on<Other>, I>;
};

namespace detail {

template <class Model>
concept IsAugmented = requires {
  typename Model::Inventor;
};

template <class B>
struct PopularityOn {
  using Backend = B;

  template <class Other>
  using on = PopularityOn<Other>;
};

}  // namespace detail

/// Ranks items by how many training events they have, for every user alike.
using Popularity = detail::PopularityOn<Host>;

}  // namespace cdib
