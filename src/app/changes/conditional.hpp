#pragma once

#include "app/session/session.hpp"
#include "io/kube/client.hpp"
#include "model/plan/step.hpp"

// Writes that hold only while their object is as the command read it, and otherwise throw
// plan::Stale. An object that the command never read is written as it is given.
namespace slipway::app {

void apply_if_unchanged(kube::Client& kube, const Json& object);
void patch_if_unchanged(kube::Client& kube, const k8s::Ref& ref, const Json& patch);
// Succeeds if the object of that uid has gone already. Returns what `Client::remove` does.
std::string remove_if_unchanged(kube::Client& kube, const plan::DeleteObject& step);

// A write's precondition covers only its own object, but a queue's quota depends on all queues. So
// a command names such a collection, and lists it again after its writes. Of two commands that
// overlap, at least one then sees the other, and plans again.
void rely_on(kube::Client& kube, const k8s::Ref& collection);
void check_relied_on(Session& session);

}  // namespace slipway::app
