package awsauth

import "strings"

// A Partition is a group of regions that share accounts and credentials.
type Partition struct {
	// ID is as in an ARN.
	ID string
	// Home is a region that no account can turn off.
	Home string
	// Regions are enabled in every account. OptIn are those that an account may
	// have enabled. The SDK exports neither list.
	Regions, OptIn []string
}

// PartitionOf returns the partition of a region. It defaults to "aws".
func PartitionOf(region string) Partition {
	closed := func(id string, regions ...string) Partition {
		return Partition{ID: id, Home: regions[0], Regions: regions}
	}
	switch in := func(prefix string) bool { return strings.HasPrefix(region, prefix) }; {
	case in("cn-"):
		return closed("aws-cn", "cn-northwest-1", "cn-north-1")
	case in("us-gov-"):
		return closed("aws-us-gov", "us-gov-west-1", "us-gov-east-1")
	case in("eusc-"):
		return closed("aws-eusc", "eusc-de-east-1")
	case in("us-iso-"):
		return closed("aws-iso", "us-iso-east-1", "us-iso-west-1")
	case in("us-isob-"):
		return closed("aws-iso-b", "us-isob-east-1")
	case in("eu-isoe-"):
		return closed("aws-iso-e", "eu-isoe-west-1")
	case in("us-isof-"):
		return closed("aws-iso-f", "us-isof-south-1", "us-isof-east-1")
	}
	return Partition{
		ID: "aws", Home: "us-east-1",
		Regions: []string{
			"ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1", "ap-southeast-1", "ap-southeast-2",
			"ca-central-1", "eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3",
			"sa-east-1", "us-east-1", "us-east-2", "us-west-1", "us-west-2",
		},
		OptIn: []string{
			"af-south-1", "ap-east-1", "ap-east-2", "ap-south-2", "ap-southeast-3", "ap-southeast-4",
			"ap-southeast-5", "ap-southeast-6", "ap-southeast-7", "ca-west-1", "eu-central-2", "eu-south-1",
			"eu-south-2", "il-central-1", "me-central-1", "me-south-1", "mx-central-1",
		},
	}
}
