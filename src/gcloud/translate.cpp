#include "gcloud/translate.hpp"

namespace slipway::gcloud {

ClusterSettings translate_cluster_flags(const std::string&, const Place&) { return {}; }
Json translate_pool_flags(const std::string&, const Place&) { return nullptr; }

}  // namespace slipway::gcloud
