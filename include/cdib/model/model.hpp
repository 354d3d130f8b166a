#pragma once

#include <string_view>
#include <type_traits>

#include "cdib/backend/backends.hpp"
#include "cdib/head/softmax.hpp"
#include "cdib/model/item_table.hpp"

namespace cdib {

/// Leaves the mask, generator, objective or augmenter slot empty.
struct None {
  using Declared = Declaration<None>;
};

template <class M, class I>
struct WithItems;

template <class M, class A>
struct Augmented;

namespace detail {

template <class M, class I>
using AttachItems = std::conditional_t<std::is_same_v<I, ItemTable>, M, WithItems<M, I>>;

template <class M, class A>
using AttachAugmenter = std::conditional_t<std::is_same_v<A, None>, M, Augmented<M, A>>;

}  // namespace detail

/// A model is a list of policies. `fit` builds and trains it, and checks there that each policy suits its slot.
template <class E, class M, class G, class O, class H = Softmax, class B = Host>
struct Model {
  using Encoder = E;
  using Mask = M;
  using Generator = G;
  using Objective = O;
  using Head = H;
  using Backend = B;
  using Items = ItemTable;
  using Augmenter = None;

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
  template <class Other>
  using with_items = detail::AttachItems<Model, Other>;
  template <class Other>
  using with_augmenter = detail::AttachAugmenter<Model, Other>;
};

/// A model with no second view, and no code or weights for one.
template <class Encoder, class Head = Softmax, class Backend = Host>
using Plain = Model<Encoder, None, None, None, Head, Backend>;

/// What `with_items` gives: a model whose item vectors come from another source than the table.
template <class M, class I>
struct WithItems : M {
  using Items = I;

  template <class Other>
  using with_encoder = WithItems<typename M::template with_encoder<Other>, I>;
  template <class Other>
  using with_mask = WithItems<typename M::template with_mask<Other>, I>;
  template <class Other>
  using with_generator = WithItems<typename M::template with_generator<Other>, I>;
  template <class Other>
  using with_objective = WithItems<typename M::template with_objective<Other>, I>;
  template <class Other>
  using with_head = WithItems<typename M::template with_head<Other>, I>;
  template <class Other>
  using on = WithItems<typename M::template on<Other>, I>;
  template <class Other>
  using with_items = detail::AttachItems<M, Other>;
  template <class Other>
  using with_augmenter = detail::AttachAugmenter<WithItems, Other>;
};

/// What `with_augmenter` gives: a model that trains on augmented histories. All else reads real events alone.
template <class M, class A>
struct Augmented : M {
  using Unaugmented = M;
  using Augmenter = A;
  using Inventor = A;

  template <class Other>
  using with_encoder = Augmented<typename M::template with_encoder<Other>, A>;
  template <class Other>
  using with_mask = Augmented<typename M::template with_mask<Other>, A>;
  template <class Other>
  using with_generator = Augmented<typename M::template with_generator<Other>, A>;
  template <class Other>
  using with_objective = Augmented<typename M::template with_objective<Other>, A>;
  template <class Other>
  using with_head = Augmented<typename M::template with_head<Other>, A>;
  template <class Other>
  using on = Augmented<typename M::template on<Other>, A>;
  template <class Other>
  using with_items = Augmented<typename M::template with_items<Other>, A>;
  template <class Other>
  using with_augmenter = detail::AttachAugmenter<M, Other>;
};

namespace detail {

template <class Model>
concept Learned = requires {
  typename Model::Encoder;
};

template <class Model>
concept IsAugmented = Learned<Model> && !std::is_same_v<typename Model::Augmenter, None>;

template <class B>
struct PopularityOn {
  using Backend = B;

  template <class Other>
  using on = PopularityOn<Other>;
};

}  // namespace detail

/// Ranks items by how many training events they have, for every user alike.
using Popularity = detail::PopularityOn<Host>;

template <class M>
struct Variant {
  using Model = M;
  std::string_view name;
  std::string_view summary;
};

/// What a variant is called.
struct VariantNames {
  std::string_view name{};
  std::string_view summary{};
  std::string_view title{};  ///< For reports and the tables of a paper; the name, if it is empty.
};

/// A method's header specialises it for each of its variants, on the host.
template <class M>
inline constexpr VariantNames published = VariantNames();  // braces crash GCC 16

template <>
inline constexpr VariantNames published<Popularity>{"popularity", "the most frequent items, for every user alike",
                                                    "Popularity"};

namespace detail {

template <class M>
inline constexpr Variant<M> listed{published<M>.name, published<M>.summary};

template <class Model>
VariantNames variant_of() {
  const VariantNames& known = published<typename Model::template on<Host>>;
  const bool is_derived = !std::is_same_v<typename Model::template on<typename Model::Backend>, Model>;
  VariantNames found = known.name.empty() || is_derived ? VariantNames{"custom", "a variant of your own"} : known;
  if constexpr (requires { Model::name; }) found.name = Model::name;
  if constexpr (requires { Model::summary; }) found.summary = Model::summary;
  if constexpr (requires { std::string_view{Model::title}; }) found.title = Model::title;
  return found;
}

}  // namespace detail
}  // namespace cdib
