# A module that keeps one EKS cluster's context in the kubeconfig of whoever
# applies it. It needs kcm on PATH, and neither a provider nor the AWS CLI.

terraform {
  required_version = ">= 1.4"
}

variable "cluster_name" {
  description = "The cluster's name. Take it from the cluster's resource, so that this module waits for it."
  type        = string
}

variable "region" {
  description = "The cluster's region."
  type        = string
}

variable "endpoint" {
  description = "The cluster's endpoint. With it, a cluster that is rebuilt under the same name is synced again."
  type        = string
  default     = ""
}

variable "context" {
  description = "The context's name. It defaults to the cluster's."
  type        = string
  default     = ""
}

resource "terraform_data" "context" {
  # A change to "input" would run no provisioner, and a destroy provisioner can
  # read only "self".
  triggers_replace = {
    cluster  = var.cluster_name
    region   = var.region
    endpoint = var.endpoint
    context  = coalesce(var.context, var.cluster_name)
  }

  provisioner "local-exec" {
    command = "kcm sync eks --name \"$CLUSTER\" --region \"$REGION\" --alias \"$CONTEXT\" --prune"
    environment = {
      CLUSTER = self.triggers_replace.cluster
      REGION  = self.triggers_replace.region
      CONTEXT = self.triggers_replace.context
    }
  }

  provisioner "local-exec" {
    when    = destroy
    command = "kcm rm --if-exists \"$CONTEXT\""
    environment = {
      CONTEXT = self.triggers_replace.context
    }
  }
}
