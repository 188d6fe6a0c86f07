# Every field and form that the first release read. Never edit this file.
waivers:
  - rule: cannot-terminate
    account: 001234567012
    region: us-east-1
    cluster: prod
    id: 12e4567890123456
    reason: The cluster is being replaced.
    expires: 2027-03-31
  - &shared
    rule: can-pass-any-role
    reason: >
      Teams bring their own
      node roles.
    expires: "2027-06-30"
  - <<: *shared
    account: "111122223333"
---
waivers:
  - {rule: cannot-tag, reason: Under review., expires: 2027-01-31}
