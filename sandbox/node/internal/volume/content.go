package volume

import (
	"fmt"
	"io/fs"

	v1 "k8s.io/api/core/v1"

	"slipway/node/internal/podenv"
)

type file struct {
	data string
	mode fs.FileMode
}

// content is the files of a volume that mirrors API objects, by relative path.
type content map[string]file

// asProjection restates a configMap, secret or downwardAPI volume as the projected volume that it
// is a special case of. It returns nil for other kinds.
func asProjection(source v1.VolumeSource) *v1.ProjectedVolumeSource {
	only := func(mode *int32, projection v1.VolumeProjection) *v1.ProjectedVolumeSource {
		return &v1.ProjectedVolumeSource{DefaultMode: mode, Sources: []v1.VolumeProjection{projection}}
	}
	if s := source.ConfigMap; s != nil {
		return only(s.DefaultMode, v1.VolumeProjection{ConfigMap: &v1.ConfigMapProjection{
			LocalObjectReference: s.LocalObjectReference, Items: s.Items, Optional: s.Optional}})
	}
	if s := source.Secret; s != nil {
		return only(s.DefaultMode, v1.VolumeProjection{Secret: &v1.SecretProjection{
			LocalObjectReference: v1.LocalObjectReference{Name: s.SecretName}, Items: s.Items, Optional: s.Optional}})
	}
	if s := source.DownwardAPI; s != nil {
		return only(s.DefaultMode, v1.VolumeProjection{DownwardAPI: &v1.DownwardAPIProjection{Items: s.Items}})
	}
	return source.Projected
}

// projector gathers the content of one projected volume.
type projector struct {
	about   podenv.Downward
	objects podenv.Objects
	token   func(*v1.ServiceAccountTokenProjection) (string, error)

	defaultMode fs.FileMode
	files       content
}

func (p projector) project(volume *v1.ProjectedVolumeSource) (content, error) {
	p.defaultMode, p.files = modeOr(volume.DefaultMode, 0o644), content{}
	for _, source := range volume.Sources {
		var err error
		switch {
		case source.ConfigMap != nil:
			err = p.addConfigMap(source.ConfigMap)
		case source.Secret != nil:
			err = p.addSecret(source.Secret)
		case source.DownwardAPI != nil:
			err = p.addDownward(source.DownwardAPI)
		case source.ServiceAccountToken != nil:
			var token string
			token, err = p.token(source.ServiceAccountToken)
			p.files[source.ServiceAccountToken.Path] = file{token, p.defaultMode}
		default:
			err = lacks("projected " + kindOf(source))
		}
		if err != nil {
			return nil, err
		}
	}
	return p.files, nil
}

func (p projector) addConfigMap(source *v1.ConfigMapProjection) error {
	object, err := p.objects.ConfigMap(p.about.Pod.Namespace, source.Name)
	if err != nil {
		return podenv.UnlessOptional(err, source.Optional)
	}
	data := map[string][]byte{}
	for key, value := range object.BinaryData {
		data[key] = value
	}
	for key, value := range object.Data {
		data[key] = []byte(value)
	}
	return p.addKeys(data, source.Items, source.Optional, "configmap references non-existent config key")
}

func (p projector) addSecret(source *v1.SecretProjection) error {
	object, err := p.objects.Secret(p.about.Pod.Namespace, source.Name)
	if err != nil {
		return podenv.UnlessOptional(err, source.Optional)
	}
	return p.addKeys(object.Data, source.Items, source.Optional, "references non-existent secret key")
}

func (p projector) addKeys(data map[string][]byte, items []v1.KeyToPath, optional *bool, missing string) error {
	if len(items) == 0 {
		for key, value := range data {
			p.files[key] = file{string(value), p.defaultMode}
		}
	}
	for _, item := range items {
		if value, found := data[item.Key]; found {
			p.files[item.Path] = file{string(value), modeOr(item.Mode, p.defaultMode)}
		} else if !podenv.IsSet(optional) {
			return fmt.Errorf("%s: %s", missing, item.Key)
		}
	}
	return nil
}

func (p projector) addDownward(source *v1.DownwardAPIProjection) error {
	for _, item := range source.Items {
		var value string
		var err error
		if item.FieldRef != nil {
			value, err = p.about.Field(item.FieldRef.FieldPath)
		} else {
			value, err = p.about.Resource(item.ResourceFieldRef, "")
		}
		if err != nil {
			return err
		}
		p.files[item.Path] = file{value, modeOr(item.Mode, p.defaultMode)}
	}
	return nil
}

func modeOr(mode *int32, fallback fs.FileMode) fs.FileMode {
	if mode == nil {
		return fallback
	}
	return fs.FileMode(*mode).Perm()
}
