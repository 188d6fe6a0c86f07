package propose

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	. "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest" //nolint:revive // the tables read as plans without the prefix
)

func TestApplyRolesAndPolicies(t *testing.T) {
	const renamed = iamPrefix + "role/renamed"
	irsaTrust := irsaTrustOf("kube-system:karpenter")
	runScenarios(t, []scenario{{
		name:    "an update writes only what differs",
		entries: []Entry{Update("aws_iam_role.c", liveController, Object{"tags_all": Object{"team": "a"}, "permissions_boundary": worker})},
		want: func(a *snapshot.Account, _ *outcome) {
			edit(a, controller, func(r *snapshot.Role) {
				r.Tags, r.Boundary = snapshot.Have(snapshot.Tags{"team": "a"}), snapshot.Have(worker)
			})
		},
	}, {
		name: "trust and policy change in place",
		entries: []Entry{
			Update("aws_iam_role.c", liveController, Object{"assume_role_policy": "new trust"}),
			Update(`module.a["x.y"].module.b[0].aws_iam_policy.p`, livePolicy, Object{"policy": "new"}),
		},
		want: func(a *snapshot.Account, _ *outcome) {
			edit(a, controller, func(r *snapshot.Role) { r.Trust = "new trust" })
			a.Policies[ownPolicy] = managed("karpenter", "new")
		},
	}, {
		name: "moves, imports, forgetting and other roles change nothing",
		entries: []Entry{
			Unchanged("aws_iam_policy.moved", livePolicy),
			Destroy("aws_iam_role.forgotten", liveController).WithActions("forget"),
			Create("aws_iam_role.other", newRole("other")),
			Create("aws_iam_policy.other", newPolicy("other", Unknown)),
			Create("aws_iam_role_policy.other", Object{"role": "other", "name": "p", "policy": Unknown}),
			Destroy("aws_iam_role_policy_attachment.stranger", Object{"role": "stranger", "policy_arn": ssm}),
			Create("aws_db_instance.db", Object{"password": "hunter2"}),
		},
		notes: []string{nothingChanges},
	}, {
		name:    "destroyed things are absent",
		entries: []Entry{Destroy("aws_iam_role.c", liveController), Destroy("aws_iam_policy.p", livePolicy)},
		want: func(a *snapshot.Account, _ *outcome) {
			a.Roles[controller], a.Policies[ownPolicy] = snapshot.Missing[snapshot.Role](), snapshot.Missing[snapshot.Policy]()
		},
	}, {
		name: "a role replaced under its name loses unchanged attachments and its access entry",
		entries: []Entry{
			Replace("aws_iam_role.n", liveNodeRole, newRole("node")),
			Unchanged("aws_iam_role_policy_attachment.w", Object{"role": "node", "policy_arn": worker}),
		},
		want: func(a *snapshot.Account, c *outcome) {
			a.Roles[nodeRole], c.AccessEntries[nodeRole] = freshRole(), snapshot.Missing[string]()
			a.Profiles[profileARN] = snapshot.Have(snapshot.InstanceProfile{})
		},
	}, {
		name: "a renamed node role is judged in the old one's place, and leaves the profile empty",
		entries: []Entry{
			Replace("aws_iam_role.n", liveNodeRole, newRole("renamed")).WithActions("create", "delete"),
			Create("aws_eks_access_entry.n", Object{"cluster_name": "shop", "principal_arn": Unknown, "type": "EC2_LINUX"}).
				From("principal_arn", "aws_iam_role.n.arn"),
		},
		want: func(a *snapshot.Account, c *outcome) {
			a.Roles[nodeRole], a.Roles[renamed] = snapshot.Missing[snapshot.Role](), freshRole()
			a.Profiles[profileARN] = snapshot.Have(snapshot.InstanceProfile{})
			c.NodeRoles.Value = []string{renamed}
			c.AccessEntries = map[string]snapshot.Lookup[string]{renamed: snapshot.Have("EC2_LINUX")}
		},
		notes: []string{"node-class-role"},
	}, {
		name: "an IRSA role moves to another address and name",
		given: func(a *snapshot.Account) {
			useIRSA(a)
			edit(a, controller, func(r *snapshot.Role) { r.Trust = irsaTrust })
		},
		entries: []Entry{
			Destroy("aws_iam_role.old", liveController),
			Create("aws_iam_role.new", Merge(newRole("renamed"), Object{"assume_role_policy": irsaTrust})),
		},
		want: func(a *snapshot.Account, c *outcome) {
			a.Roles[controller], a.Roles[renamed] = snapshot.Missing[snapshot.Role](), freshRole()
			edit(a, renamed, func(r *snapshot.Role) { r.Trust = irsaTrust })
			c.Controller.Value = renamed
		},
		notes: []string{"controller-annotation"},
	}, {
		name: "unknown and sensitive values are unread",
		entries: []Entry{
			Update("aws_iam_policy.p", livePolicy, Object{"policy": "hunter2"}).WithSensitive("policy"),
			Update("aws_iam_role.c", liveController, Object{"assume_role_policy": Unknown, "permissions_boundary": Unknown}),
			Update("aws_iam_role.n", liveNodeRole, Object{"tags": Object{"a": "hunter2"}, "tags_all": Object{"a": "hunter2"}}).WithSensitive("tags"),
		},
		want: func(a *snapshot.Account, _ *outcome) {
			a.Policies[ownPolicy] = managed("karpenter", "")
			edit(a, controller, func(r *snapshot.Role) { r.Trust, r.Boundary = "", snapshot.Unknown[string]() })
			edit(a, nodeRole, func(r *snapshot.Role) { r.Tags = snapshot.Unknown[snapshot.Tags]() })
		},
		notes: []string{"aws_iam_policy.p: policy is marked sensitive", "assume_role_policy is known only", "permissions_boundary is known only"},
	}, {
		name: "a profile is given another role",
		entries: []Entry{
			Create("aws_iam_role.n", newRole("renamed")),
			Update("aws_iam_instance_profile.p", Object{"arn": profileARN, "name": "node", "role": "node"}, Object{"role": "renamed"}),
		},
		want: func(a *snapshot.Account, c *outcome) {
			a.Roles[renamed], a.Profiles[profileARN] = freshRole(), snapshot.Have(snapshot.InstanceProfile{Role: renamed})
			c.NodeRoles.Value, c.AccessEntries = []string{renamed}, map[string]snapshot.Lookup[string]{renamed: snapshot.Missing[string]()}
		},
	}, {
		name:    "a profile is given a role that was not read",
		entries: []Entry{Update("aws_iam_instance_profile.p", Object{"arn": profileARN, "role": "node"}, Object{"role": "stranger"})},
		want: func(a *snapshot.Account, c *outcome) {
			a.Profiles[profileARN], c.NodeRoles, c.AccessEntries = snapshot.Unknown[snapshot.InstanceProfile](), snapshot.Lookup[[]string]{}, nil
		},
		notes: []string{"new role was not read"},
	}, {
		name: "a profile and an OIDC provider are destroyed",
		entries: []Entry{
			Destroy("aws_iam_instance_profile.p", Object{"arn": profileARN}),
			Destroy("aws_iam_openid_connect_provider.o", Object{"arn": providerARN}),
		},
		want: func(a *snapshot.Account, c *outcome) {
			a.Profiles[profileARN], a.OIDCProviders[providerARN] = snapshot.Missing[snapshot.InstanceProfile](), snapshot.Missing[snapshot.OIDCProvider]()
			c.NodeRoles, c.AccessEntries = snapshot.Missing[[]string](), nil
		},
	}, {
		name:    "a profile in use is left without a role",
		entries: []Entry{Update("aws_iam_instance_profile.p", Object{"arn": profileARN, "role": "node"}, Object{"role": nil})},
		want: func(a *snapshot.Account, c *outcome) {
			a.Profiles[profileARN], c.NodeRoles, c.AccessEntries = snapshot.Have(snapshot.InstanceProfile{}), snapshot.Missing[[]string](), nil
		},
	}, {
		name:    "a role is created under a name that is taken",
		entries: []Entry{Create("aws_iam_role.n", newRole("node"))},
		want:    func(a *snapshot.Account, _ *outcome) { a.Roles[nodeRole] = freshRole() },
		notes:   []string{"a name that is taken"},
	}, {
		name:    "a boundary that is nowhere to be found",
		entries: []Entry{Update("aws_iam_role.c", liveController, Object{"permissions_boundary": iamPrefix + "policy/typo"})},
		want: func(a *snapshot.Account, _ *outcome) {
			edit(a, controller, func(r *snapshot.Role) { r.Boundary = snapshot.Have(iamPrefix + "policy/typo") })
		},
		notes: []string{"policy/typo does not exist"},
	}, {
		name:    "the trust policy moves to another service account",
		given:   useIRSA,
		entries: []Entry{Update("aws_iam_role.c", liveController, Object{"assume_role_policy": irsaTrust})},
		want: func(a *snapshot.Account, _ *outcome) {
			edit(a, controller, func(r *snapshot.Role) { r.Trust = irsaTrust })
		},
		notes: []string{"service-account karpenter:karpenter kube-system:karpenter"},
	}, {
		name: "an OIDC provider is replaced",
		entries: []Entry{Replace("aws_iam_openid_connect_provider.o", Object{"arn": providerARN},
			Object{"arn": Unknown, "url": "https://" + issuer, "client_id_list": []any{"other"}})},
		want: func(a *snapshot.Account, _ *outcome) {
			a.OIDCProviders[providerARN] = snapshot.Have(snapshot.OIDCProvider{ClientIDs: []string{"other"}})
		},
	}, {
		name:    "an OIDC provider is replaced by one that is not known",
		entries: []Entry{Replace("aws_iam_openid_connect_provider.o", Object{"arn": providerARN}, Object{"arn": Unknown, "url": Unknown})},
		want: func(a *snapshot.Account, _ *outcome) {
			a.OIDCProviders[providerARN] = snapshot.Unknown[snapshot.OIDCProvider]()
		},
		notes: []string{"url is known only"},
	}})
}

func TestApplyAttachments(t *testing.T) {
	const one, shared, exclusive = "aws_iam_role_policy_attachment.a", "aws_iam_policy_attachment.a", "aws_iam_role_policy_attachments_exclusive.a"
	nodeSSM := Object{"role": "node", "policy_arn": ssm}
	inline := func(a *snapshot.Account, policies ...snapshot.Policy) {
		edit(a, controller, func(r *snapshot.Role) { r.Inline.Value = policies })
	}
	runScenarios(t, []scenario{{
		name:    "re-keying records both halves and ends attached",
		entries: []Entry{Create(one+`["ssm"]`, nodeSSM), Destroy(one+`["0"]`, nodeSSM)},
		want: func(_ *snapshot.Account, c *outcome) {
			c.Attachments = append(c.Attachments, detaches(one+`["0"]`, nodeRole, ssm), attaches(one+`["ssm"]`, nodeRole, ssm))
		},
	}, {
		name:    "creating before destroying the same attachment ends detached",
		entries: []Entry{Replace(one, nodeSSM, nodeSSM).WithActions("create", "delete")},
		want: func(a *snapshot.Account, c *outcome) {
			attached(a, nodeRole, worker)
			c.Attachments = append(c.Attachments, attaches(one, nodeRole, ssm), detaches(one, nodeRole, ssm))
		},
	}, {
		name:    "an unknown policy leaves the list unread",
		entries: []Entry{Create(one, Object{"role": "NODE", "policy_arn": Unknown}).From("policy_arn", "local.arn")},
		want: func(a *snapshot.Account, c *outcome) {
			edit(a, nodeRole, func(r *snapshot.Role) { markAttachedUnread(r) })
			c.Attachments = append(c.Attachments, attaches(one, nodeRole, ""))
		},
		notes: []string{"policy_arn is known only"},
	}, {
		name: "a role that is looked up late is known by its name",
		entries: []Entry{
			Create("data.aws_iam_role.k", Object{"name": "controller", "id": Unknown}).WithActions("read"),
			Create(one, Object{"role": Unknown, "policy_arn": ssm}).From("role", "data.aws_iam_role.k.id"),
		},
		want: func(a *snapshot.Account, c *outcome) {
			attached(a, controller, ownPolicy, ssm)
			c.Attachments = append(c.Attachments, attaches(one, controller, ssm))
		},
	}, {
		name: "a name from anything but a new role may be any role's",
		entries: []Entry{
			Create("aws_iam_role.app", newRole("app")),
			Create("data.aws_ssm_parameter.p", Object{}).WithActions("read"),
			Create(one, Object{"role": Unknown, "policy_arn": ssm}).From("role", "data.aws_ssm_parameter.p.value"),
		},
		want: func(a *snapshot.Account, _ *outcome) {
			edit(a, controller, markAttachedUnread)
			edit(a, nodeRole, markAttachedUnread)
		},
		notes: []string{"role is known only"},
	}, {
		name: "an unknown role may be the one that it was",
		entries: []Entry{
			Create("aws_iam_role.app", newRole("app")),
			Replace(one, nodeSSM, Object{"role": Unknown, "policy_arn": ssm}).From("role", "local.role"),
		},
		want: func(a *snapshot.Account, c *outcome) {
			edit(a, nodeRole, func(r *snapshot.Role) {
				r.Attached = snapshot.Lookup[[]string]{Value: []string{worker}, ReportedElsewhere: true}
			})
			c.Attachments = append(c.Attachments, detaches(one, nodeRole, ssm))
		},
		notes: []string{"role is known only"},
	}, {
		name: "another module's unknown role casts no doubt on a new audited one",
		entries: []Entry{
			Replace("aws_iam_role.c", liveController, Merge(newRole("controller"), Object{"path": "/system/"})),
			Create("module.app.aws_iam_role.r", newRole(Unknown)),
			Create("module.app."+one, Object{"role": Unknown, "policy_arn": ssm}).From("role", "local.role"),
		},
		want:  func(a *snapshot.Account, _ *outcome) { a.Roles[controller] = freshRole() },
		notes: []string{"role-session"},
	}, {
		name: "a list that is unknown as a whole detaches nothing for certain",
		entries: []Entry{Update("aws_iam_role.c", Merge(liveController, Object{"managed_policy_arns": []any{ownPolicy}}),
			Object{"managed_policy_arns": Unknown}).From("managed_policy_arns", "aws_iam_policy.p.arn")},
		want: func(a *snapshot.Account, c *outcome) {
			edit(a, controller, func(r *snapshot.Role) { r.Attached = snapshot.Unknown[[]string]() })
			c.Attachments = append(c.Attachments, attaches("aws_iam_role.c", controller, ""))
		},
		notes: []string{"managed_policy_arns is known only"},
	}, {
		name: "a policy that the plan holds unchanged needs no look-up",
		entries: []Entry{
			Unchanged("aws_iam_policy.p", Object{"arn": iamPrefix + "policy/p", "name": "p", "policy": "text"}),
			Create(one, Object{"role": "controller", "policy_arn": iamPrefix + "policy/p"}),
		},
		want: func(a *snapshot.Account, c *outcome) {
			attached(a, controller, ownPolicy, iamPrefix+"policy/p")
			a.Policies[iamPrefix+"policy/p"] = managed("p", "text")
			c.Attachments = append(c.Attachments, attaches(one, controller, iamPrefix+"policy/p"))
		},
	}, {
		name:    "a shared attachment moves between roles",
		entries: []Entry{Update(shared, Object{"policy_arn": ssm, "roles": []any{"node", "x"}}, Object{"roles": []any{"controller", "x"}})},
		want: func(a *snapshot.Account, c *outcome) {
			attached(a, nodeRole, worker)
			attached(a, controller, ownPolicy, ssm)
			c.Attachments = append(c.Attachments, detaches(shared, nodeRole, ssm), attaches(shared, controller, ssm))
		},
	}, {
		name:    "a shared attachment is destroyed",
		entries: []Entry{Destroy(shared, Object{"policy_arn": ssm, "roles": []any{"node"}})},
		want: func(a *snapshot.Account, c *outcome) {
			attached(a, nodeRole, worker)
			c.Attachments = append(c.Attachments, detaches(shared, nodeRole, ssm))
		},
	}, {
		name: "an exclusive list drops what Terraform never attached",
		entries: []Entry{
			Create("aws_iam_policy.p", newPolicy("p", "text")),
			Create(exclusive, Object{"role_name": "node", "policy_arns": []any{worker, Unknown}}).From("policy_arns", "aws_iam_policy.p.arn"),
			Create("aws_iam_role_policies_exclusive.a", Object{"role_name": "controller", "policy_names": []any{}}),
		},
		want: func(a *snapshot.Account, c *outcome) {
			attached(a, nodeRole, worker, iamPrefix+"policy/p")
			inline(a)
			a.Policies[iamPrefix+"policy/p"] = managed("p", "text")
			c.Attachments = append(c.Attachments, detaches(exclusive, nodeRole, ssm), attaches(exclusive, nodeRole, iamPrefix+"policy/p"))
		},
	}, {
		name:    "destroying an exclusive list detaches nothing",
		entries: []Entry{Destroy(exclusive, Object{"role_name": "node", "policy_arns": []any{worker}})},
		notes:   []string{nothingChanges},
	}, {
		name: "a role's own lists change",
		entries: []Entry{Update("aws_iam_role.c",
			Merge(liveController, Object{"managed_policy_arns": []any{ownPolicy}, "inline_policy": []any{Object{"name": "extra", "policy": "old"}}}),
			Object{"managed_policy_arns": []any{ssm}, "inline_policy": []any{Object{"name": ""}, Object{"name": "b", "policy": "new"}}})},
		want: func(a *snapshot.Account, c *outcome) {
			attached(a, controller, ssm)
			inline(a, snapshot.Policy{Name: "b", Document: "new"})
			c.Attachments = append(c.Attachments, detaches("aws_iam_role.c", controller, ownPolicy), attaches("aws_iam_role.c", controller, ssm))
		},
	}, {
		name: "a sensitive inline block is unread",
		entries: []Entry{Update("aws_iam_role.c", liveController,
			Object{"inline_policy": []any{Object{"name": "extra", "policy": "hunter2"}}}).WithSensitive("inline_policy")},
		want:  func(a *snapshot.Account, _ *outcome) { inline(a, snapshot.Policy{Name: "extra"}) },
		notes: []string{"inline_policy is marked sensitive"},
	}, {
		name: "inline policies come and go",
		entries: []Entry{
			Destroy("aws_iam_role_policy.old", Object{"role": "controller", "name": "extra"}),
			Create("aws_iam_role_policy.new", Object{"role": "controller", "name": "b", "policy": "new"}),
		},
		want: func(a *snapshot.Account, _ *outcome) { inline(a, snapshot.Policy{Name: "b", Document: "new"}) },
	}})
}

func TestNewlyAttachedPoliciesAreWanted(t *testing.T) {
	attach := func(role, policy string) Entry {
		return Create(`aws_iam_role_policy_attachment.a["`+policy+`"]`, Object{"role": role, "policy_arn": policy})
	}
	plan := mustParse(t, "",
		attach("node", "arn:aws:iam::aws:policy/New"),
		attach("controller", ssm),
		attach("stranger", "arn:aws:iam::aws:policy/Elsewhere"),
		attach("node", iamPrefix+"policy/made"),
		Create("aws_iam_policy.made", newPolicy("made", "text")),
		Update("aws_iam_role.c", liveController, Object{"permissions_boundary": iamPrefix + "policy/fence"}),
	)
	result, err := plan.Apply(liveSnapshot())
	if err != nil {
		t.Fatal(err)
	}
	wanted := install.NewResolver(new(access.Parser)).Wanted(result.Snapshot.Accounts[0], install.Settings{Change: &result.Change})
	names := lists.Names(lists.Map(wanted, func(q snapshot.Query) string { return q.Name }))
	assertSame(t, "wanted", []string{iamPrefix + "policy/fence", "arn:aws:iam::aws:policy/New"}, names)
}

func TestARoleThatWasOnlyListedTakesItsNewTrust(t *testing.T) {
	const listed = iamPrefix + "role/listed"
	live := liveSnapshot()
	live.Accounts[0].RoleList.Value = []snapshot.ListedRole{{ARN: listed, Trust: "old"}}
	update := Update("aws_iam_role.r", Object{"arn": listed, "name": "listed"}, Object{"assume_role_policy": irsaTrustOf("kube-system:aws-node")})
	result, err := mustParse(t, "", update).Apply(live)
	if err != nil {
		t.Fatal(err)
	}
	assertSame(t, "CNI role", snapshot.Have(listed), outcomeOf(resolve(result.Snapshot, &result.Change)).CNIRole)
	assertSame(t, "input", "old", live.Accounts[0].RoleList.Value[0].Trust)
}
