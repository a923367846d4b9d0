#include "app/changes/perform.hpp"

#include <fmt/format.h>

#include <utility>

#include "app/changes/conditional.hpp"
#include "app/changes/drain.hpp"
#include "app/cluster/addons.hpp"
#include "app/nodes/machines.hpp"
#include "app/session/permission.hpp"
#include "app/submit/supervisor.hpp"
#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "base/poll.hpp"
#include "base/text.hpp"
#include "base/yaml/yaml.hpp"
#include "decide/cluster/bodies.hpp"
#include "decide/cluster/controllers.hpp"
#include "decide/cluster/fabric.hpp"
#include "decide/queues/team.hpp"
#include "io/gcp/api.hpp"
#include "io/gcp/operations.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"
#include "io/kube/client.hpp"
#include "io/kube/watch.hpp"
#include "io/oci/build.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/deployment.hpp"
#include "model/plan/differences.hpp"
#include "model/plan/preconditions.hpp"

namespace slipway::app {
namespace {

// Time for a new node, an image pull and a controller's start.
constexpr Duration controller_patience = 10min;

// Repeats `attempt` while its failure is temporary, and throws the last when `patience` runs out.
void keep_trying(Duration patience, const Task& attempt,
                 const std::function<bool(const Error&)>& is_temporary) {
  std::exception_ptr last;
  const bool done = poll_until(patience, [&] {
    try {
      attempt();
      return true;
    } catch (const Error& error) {
      if (!is_temporary(error)) throw;
      last = std::current_exception();
      return false;
    }
  });
  if (!done) std::rethrow_exception(last);
}

// A webhook answers some time after its Deployment looks ready, and a new kind some time after its
// definition is stored.
void once_controllers_answer(const std::function<void()>& change) {
  keep_trying(controller_patience, change, [](const Error& error) {
    return error.cause().contains("could not find the requested resource") ||
           error.cause().contains("404 page not found") || http::is_transient(error);
  });
}

void create_resource(Session& session, const plan::CreateResource& step) {
  if (gcp::create(session.google(), step.path, step.body)) return;
  cluster::check_made_as_asked(session.google().get(step.path), step.body);
}

void check_as_seen(const plan::UpdateResource& step, const Json& resource) {
  for (const auto& [where, seen] : step.seen) {
    if (resource.value(Json::json_pointer(where), Json()) == seen) continue;
    throw plan::changed_meanwhile(
        fmt::format("{} of {}", last_part(where), text_field(resource, {"name"})));
  }
}

void update_resource(Session& session, const plan::UpdateResource& step) {
  gcp::Guards guards{.has_happened = [&](const Json& resource) {
    return !step.outcome.is_null() && plan::differences(resource, step.outcome).empty();
  }};
  if (!step.seen.empty()) {
    guards.check = [&](const Json& resource) { check_as_seen(step, resource); };
  }
  try {
    gcp::update(session.google(), step.method, step.path, step.body, guards);
  } catch (const http::StatusError& error) {
    // The body's etag is no longer the resource's.
    if (error.status() != 412 || error.reason() != "conditionNotMet") throw;
    throw plan::changed_meanwhile(step.path);
  }
  // GKE itself drains the nodes that a smaller pool loses.
  if (step.path.ends_with(":setSize")) requeue_stranded(session.kube());
}

void push_image(Materials& materials) {
  if (materials.build_image) materials.image = materials.build_image();
  for (oci::Build* image : {materials.image, materials.other_image}) {
    if (image != nullptr && !image->is_pushed()) image->push();
  }
}

void apply(Session& session, const plan::ApplyObject& step, const Materials& materials) {
  Json object = step.object;
  if (step.runs_pushed_image)
    object["spec"]["template"]["spec"]["containers"][0]["image"] = materials.image->name().text();
  once_controllers_answer([&] { apply_if_unchanged(session.kube(), object); });
}

void patch(Session& session, const plan::PatchObject& step) {
  once_controllers_answer([&] { patch_if_unchanged(session.kube(), step.ref, step.patch); });
}

// A pinned release's objects depend on nothing that was read, so they need no precondition.
void install_object(Session& session, const Json& object) {
  once_controllers_answer([&] { session.kube().apply(object); });
}

std::vector<Json> fetch_manifest(Session& session, std::string_view title,
                                 const std::string& upstream, const std::string& mirror_path) {
  const std::string url = session.manifest_url(upstream, mirror_path);
  const auto response = session.http().send({.url = url, .timeout = 5min});
  // A mirror's address may hold a login.
  const std::string shown = http::without_secrets(url);
  if (response.ok()) return parse_published_yaml(response.body, shown);
  throw Error(ErrorCode::unavailable, fmt::format("cannot fetch {}'s manifest", title),
              fmt::format("{} answered HTTP {}", shown, response.status),
              "try again, or set SLIPWAY_MANIFEST_MIRROR to a server that has it");
}

void install(Session& session, const plan::InstallController& step) {
  const PinnedController& release = step.controller;
  auto manifest =
      fetch_manifest(session, release.title, cluster::manifest_url_of(release),
                     fmt::format("{}/{}/manifests.yaml", release.name, release.version));
  for (const auto& round : cluster::install_rounds(std::move(manifest), step))
    for_all(round, [&](const Json& object) { install_object(session, object); }, 8);
}

void install(Session& session, const plan::ApplyManifest& step) {
  auto manifest = fetch_manifest(session, step.daemon_set.name, step.url, step.mirror_path);
  for (const Json& object : cluster::installer_objects(std::move(manifest), step))
    install_object(session, object);
}

bool is_webhook_down(const Error& error) {
  return error.cause().contains("failed calling webhook");
}

// A controller that restarts, or is too busy to pass its probe, soon answers again. Nothing is
// stored while its webhook cannot be called.
Json create_past_webhooks(Session& session, const Json& object, kube::Mode mode) {
  Json created;
  bool has_told = false;
  const auto create = [&] { created = session.kube().create(object, mode); };
  keep_trying(1min, create, [&](const Error& error) {
    if (http::status_of(error) == 0 || !is_webhook_down(error)) return false;
    if (!std::exchange(has_told, true)) {
      console::note("A controller is not answering; it gets a minute to come back.");
    }
    return true;
  });
  return created;
}

// A create whose reply is lost may have taken effect. A random mark tells our object from
// another of the same name.
Json create_once(Session& session, Json object) {
  const std::string mark = random_uuid();
  object["metadata"]["annotations"][k8s::annotation::request] = mark;
  for (int attempt = 1;; ++attempt) {
    try {
      return create_past_webhooks(session, object, kube::Mode::for_real);
    } catch (const Error& error) {
      const bool taken = http::status_of(error) == 409;
      if (!taken && !http::is_transient(error)) throw;
      Json present = session.kube().get_if_present(k8s::ref_of(object));
      if (decode<k8s::Object>(present).annotation(k8s::annotation::request) == mark) return present;
      if (taken || attempt == 3 || is_webhook_down(error)) throw;
    }
  }
}

void create_record(Session& session, const Json& record) {
  try {
    create_once(session, record);
  } catch (const Error& error) {
    console::warn("the run will leave no record: " + error.cause());
  }
}

void remove(Session& session, const plan::DeleteObject& step) {
  bool is_there = false;
  const kube::WatchVisitor visitor{.begin = [&] { is_there = false; },
                                   .put =
                                       [&](const std::string& name, JsonView object) {
                                         if (name == step.ref.name)
                                           is_there = object["metadata"]["uid"].text() == step.uid;
                                       },
                                   .flush = [&](bool) { return !is_there; },
                                   .since = remove_if_unchanged(session.kube(), step)};
  is_there = !visitor.since.empty();
  if (step.until_gone && !kube::visit_watch(session.kube(), step.ref, "", 1h, visitor, {})) {
    throw Error(ErrorCode::timed_out, step.ref.label() + " has not gone after an hour",
                "its pods are still stopping, or their node is down",
                "look at `slipway cluster describe`, then run the command again");
  }
}

void await_rollout(Session& session, const k8s::Ref& ref) {
  const auto is_done = [&](const kube::ByName<k8s::Deployment>& current) {
    return !slipway::value_of(current, ref.name).is_rolling_out();
  };
  if (kube::watch_until<k8s::Deployment>(session.kube(), ref, "", controller_patience, is_done))
    return;
  throw Error(ErrorCode::timed_out,
              fmt::format("{} has not replaced its pods after {}", ref.label(),
                          format_duration(controller_patience)),
              "a new pod has not become ready, so the old ones go on serving",
              fmt::format("see why with `kubectl describe pods -n {}`, then run the command again",
                          ref.name_space));
}

void await_condition(Session& session, const plan::AwaitCondition& step) {
  std::string last_message = "it does not exist";
  const auto holds = [&](const kube::ByName<k8s::Object>& current) {
    const k8s::Condition& condition =
        slipway::value_of(current, step.ref.name).condition(step.condition);
    if (!current.empty()) last_message = condition.message;
    return condition.holds();
  };
  if (step.after_rollout) await_rollout(session, step.ref);
  if (kube::watch_until<k8s::Object>(session.kube(), step.ref, "", controller_patience, holds))
    return;
  if (last_message.empty()) last_message = "its controller has said nothing about it";
  throw Error(ErrorCode::timed_out,
              fmt::format("{} is not {} after {}", step.ref.label(), step.condition,
                          format_duration(controller_patience)),
              last_message, "look at `slipway cluster describe`, then run the command again");
}

void await_refusal(Session& session, const Json& object) {
  const auto attempt = [&] { session.kube().create(object, kube::Mode::dry_run); };
  if (poll_until(2min, [&] { return !is_permitted(attempt); })) return;
  throw Error(ErrorCode::timed_out, "the admission policy is not in force after two minutes",
              "the API server still accepts " + k8s::ref_of(object).label(),
              "check that it has not turned ValidatingAdmissionPolicy off");
}

void try_object(Session& session, const plan::TryObject& step) {
  if (step.until_refused) return await_refusal(session, step.object);
  const auto attempt = [&] { session.kube().create(step.object, kube::Mode::dry_run); };
  if (step.patiently) return once_controllers_answer(attempt);
  const auto once = [&] { create_past_webhooks(session, step.object, kube::Mode::dry_run); };
  if (!step.if_allowed) return once();
  is_permitted(once);
}

void change_roles(Session& session, const plan::GrantRoles& step) {
  if (!step.if_allowed) return grant_roles(session, step);
  if (is_permitted([&] { grant_roles(session, step); })) return;
  console::warn(queues::not_revoked(step, "you may not change that IAM policy"));
}

}  // namespace

void once_google_knows(const IsTemporary& is_early, const std::function<void()>& attempt) {
  const Stopwatch watch;
  keep_trying(10min, attempt, [&, has_told = false](const Error& error) mutable {
    if (!is_early(error)) return false;
    if (watch.elapsed() > 10s && !std::exchange(has_told, true))
      console::note("Waiting for Google, which may take some minutes to know of what is new.");
    return true;
  });
}

void perform(Session& session, const plan::Action& action, Materials& materials) {
  std::visit(plan::Overloaded{
                 [&](const plan::CreateResource& a) { create_resource(session, a); },
                 [&](const plan::UpdateResource& a) { update_resource(session, a); },
                 [&](const plan::ApplyManifest& a) { install(session, a); },
                 [&](const plan::DrainPool& a) { drain(session.kube(), a); },
                 [&](const plan::RetireNodes& a) { retire_nodes(session, a); },
                 [&](const plan::TaintNode& a) { set_taint(session.kube(), a); },
                 [&](const plan::GrantRoles& a) { change_roles(session, a); },
                 [&](const plan::ProvideTensorboard& a) { provide_tensorboard(session, a); },
                 [&](const plan::DeleteResource& a) { gcp::remove(session.google(), a.path); },
                 [&](const plan::AwaitResource& a) {
                   (a.until_gone ? gcp::await_gone : gcp::await_ready)(session.google(), a.path);
                 },
                 [&](const plan::InstallController& a) { install(session, a); },
                 [&](const plan::ApplyObject& a) { apply(session, a, materials); },
                 [&](const plan::CreateObject& a) {
                   if (a.is_record) return create_record(session, a.object);
                   materials.created = create_once(session, a.object);
                 },
                 [&](const plan::PatchObject& a) { patch(session, a); },
                 [&](const plan::DeleteObject& a) { remove(session, a); },
                 [&](const plan::TryObject& a) { try_object(session, a); },
                 [&](const plan::AwaitCondition& a) { await_condition(session, a); },
                 [&](const plan::DeliverSupervisor& a) { deliver(session.kube(), a); },
                 [&](const plan::PushImage&) { push_image(materials); }},
             action);
}

}  // namespace slipway::app
