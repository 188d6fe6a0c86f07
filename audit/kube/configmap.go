package kube

import (
	"github.com/go-json-experiment/json"
	"sigs.k8s.io/yaml"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// The only ConfigMaps that are read.
const (
	awsAuthNamespace   = "kube-system"
	awsAuthName        = "aws-auth"
	globalSettingsName = "karpenter-global-settings"
)

func (o *Objects) addConfigMap(from object) error {
	var in struct {
		envelope
		Data struct {
			MapRoles string `json:"mapRoles"`
			globalSettings
		} `json:"data"`
	}
	err := from.decode(&in)
	switch meta := in.Metadata.value; {
	case err != nil:
		return err
	case meta.Name == globalSettingsName:
		snapshot.Put(&o.GlobalSettings, meta.Namespace, in.Data.settings())
	case meta.Name == awsAuthName:
		return o.addAWSAuth(in.Data.MapRoles)
	}
	return nil
}

func (o *Objects) addAWSAuth(mapRoles string) error {
	type row struct {
		Role   string   `json:"rolearn"`
		Groups []string `json:"groups"`
	}
	// This is how the authenticator decodes them, so the case of a key is ignored.
	var rows []row
	if yaml.Unmarshal([]byte(mapRoles), &rows) != nil {
		return &fieldError{"/data/mapRoles", "is not a YAML list of role mappings"}
	}
	o.AWSAuth = snapshot.Have(lists.Map(rows, func(r row) snapshot.RoleMapping { return snapshot.RoleMapping(r) }))
	return nil
}

type globalSettings struct {
	ClusterName    string `json:"aws.clusterName"`
	Endpoint       string `json:"aws.clusterEndpoint"`
	Queue          string `json:"aws.interruptionQueueName"`
	AssumeRole     string `json:"aws.assumeRoleARN"`
	IsolatedVPC    string `json:"aws.isolatedVPC"`
	DefaultProfile string `json:"aws.defaultInstanceProfile"`
	// Tags is a JSON object.
	Tags string `json:"aws.tags"`
}

func (g globalSettings) settings() snapshot.ControllerSettings {
	tags := snapshot.WithValue[string, snapshot.Tags](settingOf(g.Tags), nil)
	if tags.Found() && json.Unmarshal([]byte(g.Tags), &tags.Value) != nil {
		tags = snapshot.Lookup[snapshot.Tags]{}
	}
	return snapshot.ControllerSettings{
		ClusterName: settingOf(g.ClusterName), Queue: settingOf(g.Queue), AssumeRole: settingOf(g.AssumeRole),
		HasEndpoint: isSet(settingOf(g.Endpoint)), IsolatedVPC: asBool(settingOf(g.IsolatedVPC)),
		DefaultProfile: settingOf(g.DefaultProfile), Tags: tags,
	}
}
