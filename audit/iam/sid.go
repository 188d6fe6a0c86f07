package iam

// RepeatedSid returns a Sid that two statements have, or "". IAM refuses to store
// such an identity or trust policy.
func (p *Policy) RepeatedSid() string {
	seen := map[string]bool{}
	for _, s := range p.all() {
		if seen[s.sid] {
			return s.sid
		}
		seen[s.sid] = s.sid != ""
	}
	return ""
}
