// Package podenv works out a container's variables and command line.
package podenv

import (
	"fmt"
	"maps"
	"net/netip"
	"strconv"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Objects finds the ConfigMaps and Secrets that a pod refers to.
type Objects interface {
	ConfigMap(namespace, name string) (*v1.ConfigMap, error)
	Secret(namespace, name string) (*v1.Secret, error)
}

// Sources is everything outside a container's spec that its variables come from.
type Sources struct {
	Downward
	Objects   Objects
	APIServer netip.AddrPort
	// Injected variables yield to the container's own, and its env cannot refer to them.
	Injected map[string]string
}

// Variables returns what a kubelet hands to the runtime for the container. The image's variables
// are not among them, which is why $(PATH) does not expand.
func Variables(container *v1.Container, from Sources) (map[string]string, error) {
	vars := apiServerVariables(from.APIServer)
	for _, source := range container.EnvFrom {
		var data map[string]string
		var err error
		if ref := source.ConfigMapRef; ref != nil {
			data, err = from.configMap(ref.Name, ref.Optional)
		} else if ref := source.SecretRef; ref != nil {
			data, err = from.secret(ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			vars[source.Prefix+key] = value
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			vars[variable.Name] = Expand(variable.Value, vars)
			continue
		}
		value, found, err := from.lookUp(variable.ValueFrom, container.Name)
		if err != nil {
			return nil, err
		}
		if found {
			vars[variable.Name] = value
		}
	}
	all := map[string]string{}
	maps.Copy(all, from.Injected)
	maps.Copy(all, vars)
	return all, nil
}

func (s Sources) lookUp(source *v1.EnvVarSource, container string) (value string, found bool, err error) {
	switch {
	case source.FieldRef != nil:
		value, err = s.Field(source.FieldRef.FieldPath)
		return value, true, err
	case source.ResourceFieldRef != nil:
		value, err = s.Resource(source.ResourceFieldRef, container)
		return value, true, err
	case source.ConfigMapKeyRef != nil:
		ref := source.ConfigMapKeyRef
		data, err := s.configMap(ref.Name, ref.Optional)
		if err != nil {
			return "", false, err
		}
		return s.pick(data, "ConfigMap", ref.Name, ref.Key, ref.Optional)
	case source.SecretKeyRef != nil:
		ref := source.SecretKeyRef
		data, err := s.secret(ref.Name, ref.Optional)
		if err != nil {
			return "", false, err
		}
		return s.pick(data, "Secret", ref.Name, ref.Key, ref.Optional)
	}
	return "", false, fmt.Errorf("the sandbox lacks this source of variables: %v", source)
}

func (s Sources) pick(data map[string]string, kind, name, key string, optional *bool) (string, bool, error) {
	value, found := data[key]
	if !found && !IsSet(optional) {
		return "", false, fmt.Errorf("couldn't find key %s in %s %s/%s", key, kind, s.Pod.Namespace, name)
	}
	return value, found, nil
}

func (s Sources) configMap(name string, optional *bool) (map[string]string, error) {
	object, err := s.Objects.ConfigMap(s.Pod.Namespace, name)
	if err != nil {
		return nil, UnlessOptional(err, optional)
	}
	return object.Data, nil
}

func (s Sources) secret(name string, optional *bool) (map[string]string, error) {
	object, err := s.Objects.Secret(s.Pod.Namespace, name)
	if err != nil {
		return nil, UnlessOptional(err, optional)
	}
	data := make(map[string]string, len(object.Data))
	for key, value := range object.Data {
		data[key] = string(value)
	}
	return data, nil
}

// IsSet reads one of the API's optional booleans.
func IsSet(flag *bool) bool { return flag != nil && *flag }

// UnlessOptional drops the error that says an optional object is missing.
func UnlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && IsSet(optional) {
		return nil
	}
	return err
}

func apiServerVariables(server netip.AddrPort) map[string]string {
	host, port := server.Addr().String(), strconv.Itoa(int(server.Port()))
	return map[string]string{
		"KUBERNETES_SERVICE_HOST":       host,
		"KUBERNETES_SERVICE_PORT":       port,
		"KUBERNETES_SERVICE_PORT_HTTPS": port,
		"KUBERNETES_PORT":               "tcp://" + server.String(),
	}
}
