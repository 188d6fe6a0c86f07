package eventpattern

import "testing"

func TestMatch(t *testing.T) {
	event := Event{
		Values:  map[string][]string{"source": {"aws.ec2"}, "detail.state": {"stopping", "stopped"}, "detail.note": {`a*b?\`}},
		Varying: []string{"detail.instance-id"},
		Open:    []string{"extra"},
	}
	for want, patterns := range map[Answer][]string{
		Yes: {
			`{"source": ["aws.s3", "aws.ec2"]}`,
			` {"detail": {"state": ["stopped"]}}`,
			`{"detail.state": ["stopping"]}`,
			`{"source": [{"prefix": "aws."}], "detail": {"state": [{"suffix": "ped"}]}}`,
			`{"source": [{"prefix": {"equals-ignore-case": "AWS."}}]}`,
			`{"source": [{"equals-ignore-case": "AWS.EC2"}]}`,
			`{"source": [{"wildcard": "a*2"}]}`,
			`{"detail": {"note": [{"wildcard": "a\\*b?\\\\"}]}}`,
			`{"source": [{"anything-but": "aws.s3"}]}`,
			`{"source": [{"anything-but": [1, 2]}]}`,
			`{"source": [{"anything-but": {"prefix": ["com.", "org."]}}]}`,
			`{"detail": {"instance-id": [{"exists": true}], "owner": [{"exists": false}]}}`,
			`{"$or": [{"source": ["aws.s3"]}, {"detail": {"$or": [{"x": ["y"]}, {"state": ["stopped"]}]}}]}`,
			`{"source": [{"newer-operator": 1}, "aws.ec2"]}`,
		},
		No: {
			`{"source": ["AWS.EC2"]}`,
			`{"source": ["aws.*"]}`,
			`{"source": [null, 1, true]}`,
			`{"source": [{"numeric": [">", 0]}, {"cidr": "10.0.0.0/8"}]}`,
			`{"source": [{"wildcard": "aws.ec?"}, {"wildcard": "aws.{ec2,s3}"}, {"wildcard": "aws.[e]c2"}, {"wildcard": "aws.\\*"}]}`,
			`{"source": ["aws.ec2"], "detail": {"state": ["running"]}}`,
			`{"source": ["aws.ec2"], "detail_type": ["misspelt"]}`,
			`{"source": [{"anything-but": ["aws.s3", "aws.ec2"]}]}`,
			`{"source": [{"anything-but": {"wildcard": "*ec2"}}]}`,
			`{"source": [{"anything-but": {"equals-ignore-case": ["AWS.EC2"]}}]}`,
			`{"detail": {"owner": [{"anything-but": "x"}]}}`,
			`{"detail": {"instance-id": [{"exists": false}]}}`,
			`{"source": ["aws.ec2"], "$or": [{"region": ["x"]}, {"detail": {"state": ["running"]}}]}`,
			`{"source": ["aws.s3"], "detail": {"instance-id": ["i-1"]}}`,
		},
		Maybe: {
			``, `{`, `[]`, `{}`, `null`,
			`{"source": "aws.ec2"}`,
			`{"source": []}`,
			`{"source": ["aws.s3"], "source": ["aws.ec2"]}`,
			`{"source": [{"newer-operator": "aws.ec2"}]}`,
			`{"source": [{"anything-but": {"newer-operator": "x"}}]}`,
			`{"source": [{"prefix": 1}]}`,
			`{"source": ["aws.ec2"], "detail": {"instance-id": ["i-1"]}}`,
			`{"extra": {"code": [{"exists": true}]}}`,
		},
	} {
		for _, pattern := range patterns {
			if got := Match(pattern, event); got != want {
				t.Errorf("%s: got %s, want %s", pattern, got, want)
			}
		}
	}
}
