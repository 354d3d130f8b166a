// The engine of cdib::compiled: see cdib/core/compiled.hpp.
#define CDIB_BUILDING_ENGINE

#include "cdib/eval/evaluate.hpp"
#include "cdib/io/settings_text.hpp"
#include "cdib/methods/all.hpp"  // for the kernels that a method has of its own
#include "cdib/serve.hpp"
#include "cdib/text.hpp"
#include "cdib/train/fit.hpp"

// A project that reads no logs need not have the readers' packages.
#if __has_include(<date/date.h>) && __has_include(<libfccp/csv.h>)
#include "cdib/io/read_events.hpp"
#include "cdib/io/read_ids.hpp"
#include "cdib/io/read_item_metadata.hpp"
#include "cdib/io/read_item_vectors.hpp"
#include "cdib/io/time_text.hpp"
#endif

namespace cdib::detail {

template Scorers make_scorers<Host::Device>(NetworkLoader<Host::Device>, const TensorFile&, const Settings&,
                                            const std::shared_ptr<const Catalogue>&);
template Scorers scorers_of<SasRec>(const TensorFile&, const Settings&, const std::shared_ptr<const Catalogue>&);
template std::vector<Servable> with_defaults<Host>(std::vector<Servable>);
template std::unique_ptr<Learner> make_learner<Host::Device>(ModelSpec<Host::Device>, const TrainingEvents&,
                                                             const Settings&, const Cluster*);
template std::unique_ptr<Embedder> make_embedder<Host::Device>(const TextConfig&, const TensorFile&);

}  // namespace cdib::detail

template cdib::detail::HostTensor cdib::Transformer::layers(cdib::detail::HostTensor, const nn::Windows&,
                                                            nn::Outputs) const;
