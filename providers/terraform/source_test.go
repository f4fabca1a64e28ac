package terraform_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/providers/terraform"
)

// module makes the home folder a root module for real OpenTofu.
func module(t *testing.T, config string) (*testenv.Env, terraform.Provider) {
	testenv.Need(t, "tofu")
	env := start(t)
	env.Write(t, "main.tf", config)
	return env, terraform.Provider{Dir: env.Home}
}

func TestEachWorkspaceIsItsOwnScope(t *testing.T) {
	env, p := module(t, `resource "terraform_data" "x" {}`)
	check.Fails(t, p, "no state", `workspace "default"`, "apply")

	env.Write(t, "terraform.tfstate", sample(t, "raw.json"))
	first := check.One(t, p)
	check.Whole(t, first, inSample...)

	env.Must(t, "tofu", "workspace", "new", "staging")
	check.Fails(t, p, "no state", `workspace "staging"`)
	env.Must(t, "tofu", "apply", "-auto-approve")
	second := check.One(t, p)
	if check.Whole(t, second); second.Scope == first.Scope || !strings.Contains(second.Scope, ":staging") {
		t.Errorf("the scopes are %q and %q", first.Scope, second.Scope)
	}

	env.Must(t, "tofu", "destroy", "-auto-approve")
	destroyed := check.One(t, p)
	if check.Whole(t, destroyed); destroyed.Scope != second.Scope {
		t.Errorf("destroy moved the scope from %q to %q", second.Scope, destroyed.Scope)
	}

	t.Setenv("TF_WORKSPACE", "default")
	if again := check.One(t, p); again.Scope != first.Scope {
		t.Errorf("TF_WORKSPACE gave %q, want %q", again.Scope, first.Scope)
	}
}

func TestAnUninitialisedBackendIsAnError(t *testing.T) {
	env, p := module(t, "terraform {\n  backend \"local\" {\n    path = \"elsewhere.tfstate\"\n  }\n}\n")
	env.Write(t, "elsewhere.tfstate", check.State("aws_eks_cluster"))
	check.Fails(t, p, `run "tofu init"`)
	env.Write(t, "elsewhere.tfstate", `{"version": 4, "serial": 1, "lineage": "x", "resources": []}`)
	env.Must(t, "tofu", "init")
	check.Whole(t, check.One(t, p))
	check.Fails(t, terraform.Provider{State: filepath.Join(env.Home, ".terraform", "terraform.tfstate")}, "backend's settings")
}

func TestAnEncryptedStateIsReadOnlyThroughOpenTofu(t *testing.T) {
	const config = `
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = "` + check.Secret + `-and-more"
      iterations = 200000
    }
    method "aes_gcm" "m" {
      keys = key_provider.pbkdf2.k
    }
    state {
      method = method.aes_gcm.m
    }
  }
}
resource "terraform_data" "x" {}
`
	env, p := module(t, config)
	env.Must(t, "tofu", "apply", "-auto-approve")
	check.Whole(t, check.One(t, p))
	check.Fails(t, terraform.Provider{State: filepath.Join(env.Home, "terraform.tfstate")}, "is encrypted")
	env.Write(t, "main.tf", strings.Replace(config, "-and-more", "-but-wrong", 1))
	check.Fails(t, p, "tofu failed", "decrypt")
}

func TestChoiceOfProgram(t *testing.T) {
	testenv.Need(t, "sh")
	env := start(t)
	t.Setenv("PATH", env.Bin)
	p := terraform.Provider{Dir: env.Home}
	check.Fails(t, p, "neither tofu nor terraform", "--state")

	for _, name := range []string{"tofu", "terraform", "wrapper"} {
		check.Script(t, env, name, `echo "Error: token=`+check.Secret+` was refused" >&2; exit 1`)
	}
	check.Fails(t, p, "tofu failed", "was refused")
	env.Write(t, ".terraform.lock.hcl", `# This file is maintained automatically by "terraform init".`)
	check.Fails(t, p, "terraform failed")
	check.Must(t, os.Remove(filepath.Join(env.Bin, "terraform")))
	check.Fails(t, p, "tofu failed")
	t.Setenv("KCM_TERRAFORM", "wrapper")
	check.Fails(t, p, "wrapper failed")
	t.Setenv("KCM_TERRAFORM", "absent")
	check.Fails(t, p, "KCM_TERRAFORM")
}
