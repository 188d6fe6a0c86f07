package karpenter

// MetadataTags is what a version's launch templates say about tags in instance metadata.
type MetadataTags string

// MetadataTagsUnknown is for a Range whose versions differ.
const (
	MetadataTagsDisabled       MetadataTags = "disabled"
	MetadataTagsAccountDefault MetadataTags = "account-default"
	MetadataTagsUnknown        MetadataTags = "unknown"
)

// MetadataTagsOf returns what is certain of the versions in r.
func MetadataTagsOf(r Range) MetadataTags {
	switch disabling := dataOf(r).DisablesMetadataTags; {
	case disabling.covers(r):
		return MetadataTagsDisabled
	case r.Before(disabling):
		return MetadataTagsAccountDefault
	}
	return MetadataTagsUnknown
}
