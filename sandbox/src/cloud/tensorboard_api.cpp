// Vertex AI's API: Tensorboards, their experiments and their operations.

#include <algorithm>

#include "cloud/compute.hpp"
#include "cloud/names.hpp"

namespace slipway::sandbox {
namespace {

const std::string& vertex_region(const RoutedCall& routed) {
  const std::string& region = region_in(routed);
  if (routed.call.service != region + "-aiplatform") {
    throw invalid("The location {} does not match the endpoint {}.", region, routed.call.service);
  }
  return region;
}

std::string tensorboard_name(const std::string& region, const std::string& id) {
  return fmt::format("projects/{}/locations/{}/tensorboards/{}", project_number, region, id);
}

Json show_tensorboard(const Resource& board) {
  Json shown = board.spec;
  shown["name"] = tensorboard_name(board.region, board.name);
  shown["createTime"] = format_time(board.created);
  return shown;
}

Json show_tensorboard_operation(const Cloud& cloud, const ResourceOperation& operation) {
  Json shown;
  shown["name"] =
      tensorboard_name(operation.region, operation.target) + "/operations/" + operation.id;
  if (!operation.done) return shown;
  shown["done"] = true;
  const Resource* board = find_resource(cloud, "tensorboard", operation.region, operation.target);
  if (board != nullptr) shown["response"] = show_tensorboard(*board);
  shown["response"]["@type"] = board != nullptr
                                   ? "type.googleapis.com/google.cloud.aiplatform.v1.Tensorboard"
                                   : "type.googleapis.com/google.protobuf.Empty";
  return shown;
}

Resource& tensorboard_in(const RoutedCall& routed) {
  Resource* board =
      find_resource(routed.cloud, "tensorboard", vertex_region(routed), routed.names.at("id"));
  if (board == nullptr) throw Refusal(Code::not_found, "The Tensorboard does not exist.");
  return *board;
}

// As on Vertex AI, the server names it, so the same request twice makes two.
Json create_tensorboard(const RoutedCall& routed) {
  const std::string& region = vertex_region(routed);
  const Json spec = routed.body("aiplatform.GoogleCloudAiplatformV1Tensorboard");
  if (text_field(spec, {"displayName"}).empty())
    throw invalid("The field 'displayName' is required.");
  check_resource_labels("labels", string_map_field(spec, {"labels"}));
  const std::string id = new_numeric_id(routed);
  routed.cloud.resources.push_back(
      {"tensorboard", id, region, id, Phase::provisioning, spec, routed.time});
  return show_tensorboard_operation(
      routed.cloud, begin_resource_operation(routed, routed.cloud.resources.back()));
}

Json get_tensorboard(const RoutedCall& routed) { return show_tensorboard(tensorboard_in(routed)); }

Json list_tensorboards(const RoutedCall& routed) {
  const std::string& region = vertex_region(routed);
  std::vector<Json> items;
  for (const auto& each : routed.cloud.resources) {
    if (each.kind == "tensorboard" && each.region == region)
      items.push_back(show_tensorboard(each));
  }
  return page_of(routed, "tensorboards", items);
}

Json delete_tensorboard(const RoutedCall& routed) {
  Resource& board = tensorboard_in(routed);
  if (board.phase != Phase::running) {
    throw Refusal(Code::failed_precondition,
                  "The Tensorboard has an operation in progress. Please wait and try again.");
  }
  board.phase = Phase::stopping;
  Json operation =
      show_tensorboard_operation(routed.cloud, begin_resource_operation(routed, board));
  std::erase_if(routed.cloud.resources, [prefix = board.name + "/"](const Resource& each) {
    return each.kind == "experiment" && each.name.starts_with(prefix);
  });
  return operation;
}

Json create_experiment(const RoutedCall& routed) {
  const Resource board = tensorboard_in(routed);
  const std::string id = routed.parameter("tensorboardExperimentId");
  if (id.empty() || id.size() > 128 || id.starts_with('-') ||
      id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    throw invalid("The experiment's ID must be 1 to 128 lowercase letters, digits and hyphens.");
  }
  Json spec = routed.body("aiplatform.GoogleCloudAiplatformV1TensorboardExperiment");
  const std::string name = board.name + "/" + id;
  if (find_resource(routed.cloud, "experiment", board.region, name) != nullptr)
    throw Refusal(Code::already_exists, "The TensorboardExperiment already exists.");
  spec["name"] = tensorboard_name(board.region, board.name) + "/experiments/" + id;
  spec["createTime"] = format_time(routed.time);
  routed.cloud.resources.push_back({"experiment", name, board.region, new_numeric_id(routed),
                                    Phase::running, spec, routed.time});
  return spec;
}

Json get_experiment(const RoutedCall& routed) {
  const Resource& board = tensorboard_in(routed);
  const Resource* experiment = find_resource(routed.cloud, "experiment", board.region,
                                             board.name + "/" + routed.names.at("experiment"));
  if (experiment == nullptr)
    throw Refusal(Code::not_found, "The TensorboardExperiment does not exist.");
  return experiment->spec;
}

Json get_vertex_operation(const RoutedCall& routed) {
  const auto& operations = routed.cloud.resource_operations;
  const auto found =
      std::ranges::find(operations, routed.names.at("operation"), &ResourceOperation::id);
  if (found == operations.end() || found->region != vertex_region(routed)) {
    throw Refusal(Code::not_found, "The operation does not exist.");
  }
  return show_tensorboard_operation(routed.cloud, *found);
}

}  // namespace

std::vector<Route> tensorboard_routes() {
  return {{"POST", "tensorboards", create_tensorboard},
          {"GET", "tensorboards", list_tensorboards, {"filter", "pageSize", "pageToken"}},
          {"GET", "tensorboards/{id}", get_tensorboard},
          {"DELETE", "tensorboards/{id}", delete_tensorboard},
          {"POST", "tensorboards/{id}/experiments", create_experiment, {"tensorboardExperimentId"}},
          {"GET", "tensorboards/{id}/experiments/{experiment}", get_experiment},
          {"GET", "tensorboards/{id}/operations/{operation}", get_vertex_operation}};
}

}  // namespace slipway::sandbox
