package probe

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/resolver/bedrock"
)

// maxLookups bounds one probe. A deployment of a custom model takes two.
const maxLookups = 8

// A lookup is the control-plane call that says what one kind of ARN stands for.
//
// These are signed by the SDK but not sent through its Bedrock client: linking
// that costs every run of ctxd about 1 ms and 1 MB, for five GET requests. A test
// holds this table to what that client sends.
type lookup struct {
	action string // also the name of its IAM permission
	path   string
	models string // gjson path of the ARNs it leads to
}

func lookupFor(resourceType string) (lookup, bool) {
	switch resourceType {
	case "application-inference-profile":
		return lookup{"GetInferenceProfile", "/inference-profiles/", "models.#.modelArn"}, true
	case "provisioned-model":
		// modelArn may carry a size suffix that foundationModelArn lacks.
		return lookup{"GetProvisionedModelThroughput", "/provisioned-model-throughput/", "[foundationModelArn,modelArn]"}, true
	case "custom-model":
		return lookup{"GetCustomModel", "/custom-models/", "[baseModelArn]"}, true
	case "custom-model-deployment":
		return lookup{"GetCustomModelDeployment", "/model-customization/custom-model-deployments/", "[modelArn]"}, true
	case "prompt-router", "default-prompt-router":
		return lookup{"GetPromptRouter", "/prompt-routers/", "[models.#.modelArn,fallbackModel.modelArn]|@flatten"}, true
	}
	return lookup{}, false
}

// opaqueARN returns the route's model if a lookup can say what it is.
func opaqueARN(t Target) (bedrock.ID, error) {
	id := bedrock.Parse(t.Route.Model)
	if _, ok := lookupFor(id.ResourceType); ok && id.Opaque() {
		return id, nil
	}
	if id.Opaque() {
		return id, t.pinInstead("AWS does not say which model stands behind this kind of ARN")
	}
	return id, &Error{
		Message: "Bedrock reveals a window only by rejecting an oversized prompt, which is billed if it is accepted",
		Fix:     t.command("probe", "--oversize"),
	}
}

// baseModels maps an opaque ARN to the IDs of the models that may answer for it.
func baseModels(ctx context.Context, t Target) ([]string, error) {
	id, err := opaqueARN(t)
	if err != nil {
		return nil, err
	}
	account, err := openAccount(ctx, t, id.Region)
	if err != nil {
		return nil, err
	}
	endpoint, err := account.endpoint(ctx, controlPlane)
	if err != nil {
		return nil, err
	}

	var models []string
	queue := []bedrock.ID{id}
	for i := 0; i < len(queue); i++ {
		call, ok := lookupFor(queue[i].ResourceType)
		if !ok || i == maxLookups {
			return nil, t.pinInstead("AWS does not say which model stands behind this ARN")
		}
		// The SDK escapes colons too, and the signature covers the spelling.
		arn := strings.ReplaceAll(segment(strings.TrimSuffix(queue[i].ARN, "[1m]")), ":", "%3A")
		r, err := account.call(ctx, "bedrock", endpoint+call.path+arn, nil)
		if err != nil {
			return nil, err
		}
		if r.status != http.StatusOK {
			return nil, account.refused("bedrock:"+call.action, r.status, r.header.Get("X-Amzn-Errortype"))
		}
		named, opaque := sortModels(r.doc.Get(call.models))
		models = append(models, named...)
		if len(named) == 0 || queue[i].ResourceType != "provisioned-model" { // There both ARNs mean one model.
			queue = append(queue, opaque...)
		}
	}
	if len(models) == 0 {
		return nil, t.pinInstead("AWS named no model for this ARN")
	}
	slices.Sort(models)
	return slices.Compact(models), nil
}

// sortModels parts the ARNs that name a model from those that need a lookup.
func sortModels(arns gjson.Result) (named []string, opaque []bedrock.ID) {
	arns.ForEach(func(_, arn gjson.Result) bool {
		id := bedrock.Parse(arn.Str)
		if id.Opaque() {
			opaque = append(opaque, id)
		} else if parts := strings.Split(id.ARN, "/"); len(parts) > 1 && isModelID(parts[1]) {
			named = append(named, strings.Clone(parts[1]))
		}
		return len(named)+len(opaque) < maxMatches
	})
	return named, opaque
}

// isModelID keeps other text out of what is stored and shown.
func isModelID(text string) bool {
	return len(text) <= 128 && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789.:-_") == ""
}
