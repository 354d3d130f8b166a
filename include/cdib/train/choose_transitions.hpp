#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cdib/eval/affordable.hpp"
#include "cdib/eval/queries.hpp"
#include "cdib/eval/variance.hpp"
#include "cdib/serve/transitions.hpp"
#include "cdib/train/deadline.hpp"
#include "cdib/train/options.hpp"
#include "cdib/train/trained.hpp"

// The weights of the transitions' terms, by a conditional logit model of which of the network's best items is the
// target of a validation case.
namespace cdib::detail {

class TransitionSearch {
 public:
  TransitionSearch(const ServedModel& network, const Transitions& transitions, const Cases& cases) {
    constexpr std::size_t at_once = 512;
    const int items = network.catalogue->ids.size(), k = std::min(items, 100);
    std::vector<float> terms(items);
    for (std::size_t first = 0; first < cases.warm.size(); first += at_once) {
      interruption_point(1, "cases for the transitions", first, cases.warm.size());
      const auto some = std::span(cases.warm).subspan(first, std::min(at_once, cases.warm.size() - first));
      const Queries queries(*cases.log, some);
      const Request request = queries.request(network.info.excludes_seen, network.info.settings.threads);
      const TopItems top = network.scorers.model->top(request, k, {}, {});
      for (std::size_t c = 0; c < some.size(); ++c) {
        std::span best(&top.items[c * k], k);
        best = best.first(std::ranges::find(best, -1) - best.begin());
        const auto target = std::ranges::find(best, cases.log->items[some[c].target]);
        if (target == best.end()) continue;
        Choice& choice = choices_.emplace_back(Choice{some[c].user, static_cast<std::size_t>(target - best.begin())});
        for (std::size_t i = 0; i < best.size(); ++i)
          choice.items.push_back({top.scores[c * k + i] - top.scores[c * k]});
        for (int term = 0; term < Transitions::terms; ++term) {
          Transitions::Weights alone{};
          alone[term] = 1;
          for (const int item : best) terms[item] = 0;
          transitions.add(request.histories[c], alone, terms);
          for (std::size_t i = 0; i < best.size(); ++i) choice.items[i][1 + term] = terms[best[i]];
        }
      }
    }
  }

  /// None unless they raise the cases' NDCG@10 by two standard errors.
  std::optional<Transitions::Weights> weights() const {
    constexpr std::size_t fewest_choices = 200;
    if (choices_.size() < fewest_choices) return std::nullopt;
    Features w{0.5};
    for (int round = 0; round < 8; ++round) take_newton_step(w);
    w[0] = std::max(w[0], 0.1);  // where counts explain all, the network must still order the rest
    if (!gains_clearly(w)) return std::nullopt;
    Transitions::Weights weights{};
    for (int term = 0; term < Transitions::terms; ++term) weights[term] = static_cast<float>(w[1 + term] / w[0]);
    return weights;
  }

 private:
  static constexpr int size = 1 + Transitions::terms;
  using Features = std::array<double, size>;  // the network's score, then each term

  struct Choice {
    std::int32_t user;
    std::size_t target;  // its place among the items, which the network has ordered
    std::vector<Features> items{};
  };

  static double dot(const Features& a, const Features& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  /// On the log-likelihood, which is concave. The step is damped, since a term may be the same for all items.
  void take_newton_step(Features& w) const {
    Features gradient{};
    std::array<Features, size> curvature{};
    std::vector<double> odds;
    for (const Choice& choice : choices_) {
      odds.clear();
      for (const Features& x : choice.items) odds.push_back(dot(w, x));
      const double top = std::ranges::max(odds);
      double total = 0;
      for (double& one : odds) total += one = std::exp(one - top);
      Features mean{};
      for (std::size_t i = 0; i < odds.size(); ++i) {
        for (int a = 0; a < size; ++a) mean[a] += odds[i] / total * choice.items[i][a];
        add_outer_product(curvature, odds[i] / total, choice.items[i]);
      }
      add_outer_product(curvature, -1, mean);
      for (int a = 0; a < size; ++a) gradient[a] += choice.items[choice.target][a] - mean[a];
    }
    for (int a = 0; a < size; ++a) curvature[a][a] += 1;
    const Features step = solved(curvature, gradient);
    const double length = std::max(std::sqrt(dot(step, step)), 0.5);
    for (int a = 0; a < size; ++a) w[a] += 0.5 * step[a] / length;
  }

  static void add_outer_product(std::array<Features, size>& sum, double factor, const Features& x) {
    for (int a = 0; a < size; ++a) {
      for (int b = 0; b < size; ++b) sum[a][b] += factor * x[a] * x[b];
    }
  }

  /// By Gauss and Jordan's elimination, for a positive definite matrix.
  static Features solved(std::array<Features, size> matrix, Features right) {
    for (int pivot = 0; pivot < size; ++pivot) {
      for (int row = 0; row < size; ++row) {
        const double factor = row == pivot ? 0 : matrix[row][pivot] / matrix[pivot][pivot];
        for (int c = 0; c < size; ++c) matrix[row][c] -= factor * matrix[pivot][c];
        right[row] -= factor * right[pivot];
      }
    }
    for (int row = 0; row < size; ++row) right[row] /= matrix[row][row];
    return right;
  }

  bool gains_clearly(const Features& w) const {
    const auto ndcg = [](std::size_t rank) { return Ranks{{static_cast<int>(rank)}}.ndcg(10); };
    std::vector<double> gains;
    std::vector<std::int32_t> users;
    for (const Choice& choice : choices_) {
      const double score = dot(w, choice.items[choice.target]);
      const auto rank = std::ranges::count_if(choice.items, [&](const Features& x) { return dot(w, x) >= score; });
      gains.push_back(ndcg(rank) - ndcg(choice.target + 1));
      users.push_back(choice.user);
    }
    const double mean = std::reduce(gains.begin(), gains.end()) / static_cast<double>(gains.size());
    return mean > 2 * std::sqrt(variance_over_users(gains, users).value);
  }

  std::vector<Choice> choices_;
};

/// A network's file with the transitions of a split's training events, if they help on the validation cases. With
/// `earlier`, a model that has some, they take its weights instead.
inline std::optional<TensorFile> file_with_transitions(const Trained& model, const Split& data,
                                                       const std::optional<Recommender>& earlier) {
  constexpr std::size_t most_cases = 25'000, most_scores = 1'000'000'000, most_followers = 1024;
  const ServedModel& network = served(model);
  std::optional<Transitions::Weights> weights = earlier ? served(*earlier).scorers.transition_weights : std::nullopt;
  if (!weights && data.valid.warm.empty()) return std::nullopt;
  const auto counts_up_to = [&](const std::vector<std::int32_t>& ends) {
    return transition_counts({data.log, {}, ends}, network.info.settings.transition_window, 0.5, most_followers);
  };
  const ItemMatrix counts = counts_up_to(data.train_end);
  if (!weights) {
    const Cases cases = sample(data.valid, std::min(most_cases, 1 + most_scores / network.catalogue->counts.size()));
    // A later request's newest event is not counted. A validation case's is, and would point to the user's own items.
    std::vector<std::int32_t> earlier_ends = data.train_end;
    for (std::int32_t user = 0; user < data.log->user_count(); ++user)
      earlier_ends[user] = std::max(earlier_ends[user] - 1, data.log->offsets[user]);
    const Transitions searched(network.info.excludes_seen ? counts : counts_up_to(earlier_ends), *network.catalogue);
    weights = TransitionSearch(network, searched, cases).weights();
  }
  if (!weights) return std::nullopt;
  TensorFile file = file_of(model);
  Transitions::put(file, counts, *weights);
  return file;
}

/// The network, with a second stage if that helps and there is time. Otherwise its settings say that it has none.
inline Trained with_transitions(const Trained& network, const Servable& type, const Split& data,
                                const FitOptions& options, const Deadline& deadline) {
  if (!network.info().has_transitions()) return network;
  const Stopwatch clock;
  const ServedModel& plain = served(network);
  TrainingReport report = network.report();
  std::optional<TensorFile> file;
  const auto add = [&] { file = file_with_transitions(network, data, options.ranker_from); };
  if (!report.stopped && !deadline.completes_on_each_rank(add)) {
    file.reset();
    report.warnings.emplace_back("there was no time for the second stage, so the model is its network alone");
    if (options.on_warning) options.on_warning(report.warnings.back());
  }
  ModelInfo info = plain.info;
  if (!file) info.settings.transition_window = 0;
  const auto whole = std::make_shared<const ServedModel>(
      info, plain.catalogue, file ? type.scorers(*file, info.settings, plain.catalogue) : plain.scorers);
  if (!file) file = file_of(network);
  describe(*file, *whole, type);
  report.seconds += clock.seconds();
  return {whole, std::move(*file), std::move(report)};
}

}  // namespace cdib::detail
