#include "app/queues/secrets.hpp"

#include <fmt/format.h>

#include "app/changes/conditional.hpp"
#include "app/runs/runs.hpp"
#include "app/session/permission.hpp"
#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "decide/queues/members.hpp"
#include "io/kube/client.hpp"
#include "io/kube/observations.hpp"
#include "model/plan/preconditions.hpp"

namespace slipway::app {
namespace {

using queues::SeenSecret;

// Only a team's namespace has people who cannot list its Secrets.
bool has_index(const k8s::Ref& ref) { return ref.name_space != k8s::default_namespace; }

std::vector<queues::SecretSummary> read_index(kube::Client& kube, const std::string& name_space) {
  return queues::secrets_in_index(
      decode<k8s::ConfigMap>(kube.get_if_present(queues::secrets_index(name_space))));
}

// It is applied without data, so that it cannot wipe what somebody else has stored meanwhile.
void make_index(kube::Client& kube, const std::string& name_space) {
  kube.apply(k8s::make(queues::secrets_index(name_space), nullptr));
}

// So that the entry need not first find it missing. A failure shows when the entry is written.
void make_index_if_seen_missing(kube::Client& kube, const std::string& name_space) try {
  const auto seen = kube.observations()->of(queues::secrets_index(name_space));
  if (seen && seen->object.is_null()) make_index(kube, name_space);
} catch (const Error&) {
  return;
}

SeenSecret observe_secret(kube::Client& kube, const k8s::Ref& ref, const Task& beside = [] {}) {
  SeenSecret seen{ref};
  Json whole;
  const auto read_entry = [&] {
    const auto all = read_index(kube, ref.name_space);
    if (const auto* entry = find_named(all, ref.name)) seen.indexed = *entry;
  };
  run_together({[&] { seen.is_readable = is_permitted([&] { whole = kube.get_if_present(ref); }); },
                [&] {
                  if (has_index(ref)) is_permitted(read_entry);
                },
                beside});
  if (!whole.is_null()) seen.whole = decode<queues::Secret>(whole);
  return seen;
}

// A null entry takes the Secret out.
void write_index(kube::Client& kube, const k8s::Ref& secret, const Json& entry) try {
  const k8s::Ref index = queues::secrets_index(secret.name_space);
  Json patch;
  patch["data"][secret.name] = entry;
  try {
    kube.patch(index, patch);
  } catch (const http::StatusError& error) {
    if (error.status() != 404) throw;
    make_index(kube, secret.name_space);
    kube.patch(index, patch);
  }
} catch (const Error& error) {
  console::warn("what members see in `slipway secret list` is behind: " + error.sentence());
}

void write_secret(kube::Client& kube, const SeenSecret& seen, const StringMap& values,
                  const std::string& owner) {
  Json content;
  for (const auto& [key, value] : values) content["data"][key] = base64(value);
  if (seen.whole) return patch_if_unchanged(kube, seen.ref, content);
  // The kubelet takes a registry's login only from a Secret of this type.
  if (values.contains(".dockerconfigjson")) content["type"] = "kubernetes.io/dockerconfigjson";
  if (!owner.empty()) content["metadata"]["annotations"][queues::secret_owner_annotation] = owner;
  const Json object = k8s::make(seen.ref, content);
  try {
    kube.create(object);
  } catch (const http::StatusError& error) {
    if (error.status() != 409) throw;
    if (seen.is_readable) throw plan::changed_meanwhile(seen.ref.label());
    kube.send({.method = "PUT",
               .url = seen.ref.path(),
               .headers = {{"Content-Type", "application/json"}},
               .body = compact_json(object)},
              "replace " + seen.ref.label());
  }
}

Error secret_not_found(const k8s::Ref& ref) {
  return {ErrorCode::not_found, fmt::format("secret \"{}\" was not found", ref.name),
          fmt::format("namespace \"{}\" has none of that name", ref.name_space),
          "see them with `slipway secret list`"};
}

// False if it was not there.
bool remove_secret(kube::Client& kube, const SeenSecret& seen) try {
  if (seen.whole) {
    remove_if_unchanged(kube, {seen.ref, seen.whole->uid});
  } else if (!seen.is_readable) {
    kube.send({.method = "DELETE", .url = seen.ref.path()}, "delete " + seen.ref.label());
  }
  return seen.whole || !seen.is_readable;
} catch (const http::StatusError& error) {
  if (error.status() != 404) throw;
  return false;
}

// The plan has no values, so `write` stands in for its steps.
ChangeResult carry_out_secretly(Change& change, const plan::Plan& steps, const Task& write) try {
  if (change.is_dry_run()) return {ChangeStatus::previewed, steps};
  if (!change.has_consent(steps)) return {ChangeStatus::declined};
  write();
  return {ChangeStatus::applied, steps};
} catch (const http::StatusError& error) {
  if (error.status() != 403) throw;
  throw Error(error.code(), error.what(), error.cause(),
              error.cause().contains("slipway-own-secrets")
                  ? "use another name, or ask whoever set this Secret"
                  : "name your queue with --queue, or ask an admin: members may keep Secrets only "
                    "in a queue without approvers, which may first need `slipway queue update`");
}

}  // namespace

std::vector<queues::SecretSummary> list_secrets(Session& session, const std::string& name_space) {
  kube::Client& kube = session.kube();
  std::vector<queues::Secret> secrets;
  if (is_permitted([&] { secrets = kube.list<queues::Secret>({queues::secret_kind, name_space}); }))
    return list_of(secrets, &queues::Secret::summary);
  return read_index(kube, name_space);
}

SecretChange set_secret(Session& session, const ChangeOptions& options, const k8s::Ref& ref,
                        const StringMap& values) {
  Change change(session, options);
  kube::Client& kube = session.kube();
  SecretChange result;
  change.until_current([&] {
    std::string user;
    const SeenSecret seen = observe_secret(kube, ref, [&] { user = current_user(kube); });
    result.secret = secret_after(seen, values, user);
    const plan::Plan steps = plan_secret(seen, values);
    result.change = carry_out_secretly(change, steps, [&] {
      run_together({[&] {
                      if (!steps.empty()) write_secret(kube, seen, values, result.secret.owner);
                    },
                    [&] { make_index_if_seen_missing(kube, ref.name_space); }});
      const std::string entry = index_entry(result.secret);
      if (has_index(ref) && (!seen.indexed || index_entry(*seen.indexed) != entry))
        write_index(kube, ref, entry);
    });
  });
  return result;
}

ChangeResult delete_secret(Session& session, const ChangeOptions& options, const k8s::Ref& ref) {
  Change change(session, options);
  kube::Client& kube = session.kube();
  ChangeResult result;
  change.until_current([&] {
    const SeenSecret seen = observe_secret(kube, ref);
    if (seen.is_readable && !seen.whole && !seen.indexed) throw secret_not_found(ref);
    result = carry_out_secretly(change, plan_secret_removal(seen), [&] {
      if (!remove_secret(kube, seen) && !seen.indexed) throw secret_not_found(ref);
      if (seen.indexed) write_index(kube, ref, nullptr);
    });
  });
  return result;
}

}  // namespace slipway::app
