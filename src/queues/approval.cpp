#include "queues/approval.hpp"

#include "objects/object.hpp"

namespace slipway::queues {
namespace {

const std::string api = "admissionregistration.k8s.io/v1";
const std::string policy_name = "slipway-approval";

// All below is CEL.
struct Expression {
  const char* name;
  const char* text;
};

// Controllers act only on what was let in, and whoever may remove the policy gains nothing by it.
constexpr Expression who_is_bound[] = {
    {"no-controller", R"(request.userInfo.username.startsWith('system:serviceaccount:')
       ? !request.userInfo.username.split(':')[2].matches('^(kube-.*|gke-.*|.*-system|nvidia-dra-driver-gpu)$')
       : !request.userInfo.username.startsWith('system:') || request.userInfo.username == 'system:anonymous')"},
    {"no-administrator", R"(!authorizer.group('admissionregistration.k8s.io')
       .resource('validatingadmissionpolicybindings').check('delete').allowed())"}};

constexpr Expression variables[] = {
    {"act", R"(request.operation + ' ' + request.resource.group + '/' + request.resource.resource +
       (has(request.subResource) && request.subResource != '' ? '/' + request.subResource : ''))"},
    {"submits", "variables.act == 'CREATE jobset.x-k8s.io/jobsets'"},
    {"approves", "variables.act == 'UPDATE jobset.x-k8s.io/jobsets'"},
    {"user", "request.userInfo.username"},
    {"isApprover", R"(authorizer.group('slipway').resource('runs')
       .namespace(request.namespace).check('approve').allowed())"},
    {"labels", "has(object.metadata.labels) ? object.metadata.labels : {}"},
    {"oldLabels", "has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}"},
    {"notes", "has(object.metadata.annotations) ? object.metadata.annotations : {}"},
    {"oldNotes", "has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"},
    {"approvalKeys", "['slipway/approved-by', 'slipway/approved-at']"},
    {"pods", "object.spec.replicatedJobs.map(job, job.template.spec.template)"}};

// Each is named by what its refusal says.
constexpr Expression approval_rules[] = {
    {"this namespace requires approval, so it takes only runs: submit one with slipway",
     R"(variables.act in ['CREATE jobset.x-k8s.io/jobsets', 'UPDATE jobset.x-k8s.io/jobsets',
       'DELETE jobset.x-k8s.io/jobsets', 'UPDATE kueue.x-k8s.io/workloads',
       'CREATE /configmaps', 'UPDATE /configmaps', 'DELETE /configmaps', 'CONNECT /pods/portforward',
       'CREATE resource.k8s.io/resourceclaimtemplates', 'CREATE resource.nvidia.com/computedomains'])"},

    {"a run must first wait in the queue awaiting-approval",
     R"(!variables.submits || (
       variables.labels[?'kueue.x-k8s.io/queue-name'].orValue('') == 'awaiting-approval' &&
       object.spec.?suspend.orValue(false) == true && !has(object.metadata.ownerReferences)))"},

    // Kueue stops a run's pods through its JobSet.
    {"a run's Jobs must go when its JobSet does",
     R"(variables.submits ? !has(object.metadata.finalizers) : variables.act != 'DELETE jobset.x-k8s.io/jobsets' || (
       request.options.?propagationPolicy.orValue('') != 'Orphan' &&
       request.options.?orphanDependents.orValue(false) != true))"},

    // Such a Job would be queued by itself once its JobSet had been deleted without it.
    {"a run's Jobs and pods may have no labels of Kueue's, and the run only its queue and time "
     "limit",
     R"(!variables.submits || (
       variables.labels.all(key, !key.startsWith('kueue.x-k8s.io/') ||
         key in ['kueue.x-k8s.io/queue-name', 'kueue.x-k8s.io/max-exec-time-seconds']) &&
       (object.spec.replicatedJobs.map(job, job.template) + variables.pods).all(part,
         part.?metadata.?labels.orValue({}).all(key, !key.startsWith('kueue.x-k8s.io/')))))"},

    {"a run must name its images by digest and make no volume, so that neither can change later",
     R"(!variables.submits || (!has(object.spec.volumeClaimPolicies) && variables.pods.all(pod,
       pod.spec.containers.all(it, it.image.contains('@sha256:')) &&
       pod.spec.?initContainers.orValue([]).all(it, it.image.contains('@sha256:')) &&
       pod.spec.?volumes.orValue([]).all(it, !has(it.image) || it.image.reference.contains('@sha256:')))))"},

    {"only a run's record, which holds no data, may be written here",
     R"(!variables.act.endsWith(' /configmaps') || [object, oldObject].all(it, it == null ||
       (it.metadata.name.startsWith('slipway-run-') && !has(it.data) && !has(it.binaryData))))"},

    {"a new run must name you as its submitter, and nobody as its approver",
     R"(!(variables.submits || variables.act == 'CREATE /configmaps') || (
       variables.notes[?'slipway/submitter'].orValue('') == variables.user &&
       variables.approvalKeys.all(key, !(key in variables.notes))))"},

    {"only an approver of this queue may approve a run, and nobody may alter one",
     "!variables.approves || variables.isApprover"},

    {"somebody other than its submitter must approve a run",
     "!variables.approves || variables.oldNotes[?'slipway/submitter'].orValue('') != "
     "variables.user"},

    {"approval moves a waiting run into its queue in your own name, and changes nothing else",
     R"(!variables.approves || (object.spec == oldObject.spec &&
       variables.oldLabels[?'kueue.x-k8s.io/queue-name'].orValue('') == 'awaiting-approval' &&
       variables.labels[?'kueue.x-k8s.io/queue-name'].orValue('') == variables.oldNotes[?'slipway/queue'].orValue('?') &&
       variables.notes[?'slipway/approved-by'].orValue('') == variables.user &&
       'slipway/approved-at' in variables.notes &&
       size(variables.labels) == size(variables.oldLabels) &&
       variables.oldLabels.all(key, key == 'kueue.x-k8s.io/queue-name' ||
         (key in variables.labels && variables.labels[key] == variables.oldLabels[key])) &&
       variables.notes.all(key, key in variables.approvalKeys || key in variables.oldNotes) &&
       variables.oldNotes.all(key, key in variables.notes && variables.notes[key] == variables.oldNotes[key])))"},

    // Resuming a run that was stopped for its time limit would give it that time again.
    {"a run may be suspended and resumed, and only an approver may give it more priority or time",
     R"(variables.act != 'UPDATE kueue.x-k8s.io/workloads' || (
       variables.labels == variables.oldLabels && variables.notes == variables.oldNotes &&
       object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([]) &&
       object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
       [object.spec, oldObject.spec].all(spec, spec.all(key,
         key == 'active' || (key == 'priority' && variables.isApprover) ||
         (key in object.spec && key in oldObject.spec && object.spec[key] == oldObject.spec[key]))) &&
       (oldObject.?status.?conditions.orValue([]).all(it, it.type != 'Evicted' || it.status != 'True' ||
         !it.reason.contains('MaximumExecutionTimeExceeded')) || variables.isApprover)))"},

    {"a record's submission cannot change, and only its approver may write who approved",
     R"(variables.act != 'UPDATE /configmaps' || (
       ['slipway/submitter', 'slipway/submission'].all(key,
         variables.notes[?key].orValue('') == variables.oldNotes[?key].orValue('')) &&
       (variables.approvalKeys.all(key, variables.notes[?key].orValue('') == variables.oldNotes[?key].orValue('')) ||
        (variables.isApprover && !('slipway/approved-by' in variables.oldNotes) &&
         variables.notes[?'slipway/approved-by'].orValue('') == variables.user))))"}};

bool is_container_list(const std::string& key) {
  return key == "containers" || key == "initContainers";
}

template <class AnyJson, class Visitor>
void each_container(AnyJson& value, const Visitor& visit) {
  if (!value.is_structured()) return;
  for (auto child = value.begin(); child != value.end(); ++child) {
    if (!value.is_object() || !is_container_list(child.key()) || !child->is_array()) {
      each_container(*child, visit);
      continue;
    }
    for (auto& container : *child) visit(container);
  }
}

}  // namespace

Json approval_policy() {
  Json policy = objects::make({{api, "ValidatingAdmissionPolicy"}, "", policy_name}, nullptr);
  Json& spec = policy["spec"];
  spec["failurePolicy"] = "Fail";
  Json everything = {{"scope", "Namespaced"}};
  for (const char* key : {"apiGroups", "apiVersions", "operations"}) everything[key].push_back("*");
  everything["resources"].push_back("*/*");
  spec["matchConstraints"]["resourceRules"].push_back(everything);
  const auto list = [&](const char* part, const char* title, const auto& expressions) {
    for (const Expression& it : expressions) {
      spec[part].push_back({{title, it.name}, {"expression", it.text}});
    }
  };
  list("matchConditions", "name", who_is_bound);
  list("variables", "name", variables);
  list("validations", "message", approval_rules);
  for (Json& rule : spec["validations"]) rule["reason"] = "Forbidden";
  return policy;
}

Json approval_binding(const Queue& queue) {
  Json binding = objects::make(
      {{api, "ValidatingAdmissionPolicyBinding"}, "", policy_name + "-" + queue.name}, nullptr);
  Json& spec = binding["spec"];
  spec["policyName"] = policy_name;
  spec["validationActions"].push_back("Deny");
  // The one label of a namespace that nobody can change.
  spec["matchResources"]["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"] =
      queue.name_space;
  return binding;
}

Json approval_note(const std::string& approver, const std::string& time) {
  Json patch;
  patch["metadata"]["annotations"][objects::annotation::approved_by] = approver;
  patch["metadata"]["annotations"][objects::annotation::approved_at] = time;
  return patch;
}

Json approval_patch(const std::string& uid, const std::string& queue, const std::string& approver,
                    const std::string& time) {
  Json patch = approval_note(approver, time);
  patch["metadata"]["uid"] = uid;
  patch["metadata"]["labels"][objects::label::queue] = queue;
  return patch;
}

std::set<std::string> tagged_images(const Json& object) {
  std::set<std::string> images;
  each_container(object, [&](const Json& container) {
    const std::string image = text_field(container, {"image"});
    if (!image.contains('@')) images.insert(image);
  });
  return images;
}

void pin_images(Json& object, const StringMap& digests) {
  each_container(object, [&](Json& container) {
    const auto found = digests.find(text_field(container, {"image"}));
    if (found != digests.end()) container["image"] = found->first + "@" + found->second;
  });
}

}  // namespace slipway::queues
