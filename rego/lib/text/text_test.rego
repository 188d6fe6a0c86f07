package lib.text_test

import data.lib.fixture
import data.lib.text

test_a_lower_bound_keeps_its_plus if {
	endswith(text.version, "+") with input as fixture.cluster({"cluster": {"trail": {"userAgent": ""}}})
}

test_a_known_version_has_none if text.version == "1.7" with input as fixture.cluster({"version": "1.7"})
