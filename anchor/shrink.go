package anchor

import (
	"errors"
	"fmt"
)

// ErrCannotFit means that a request is too large even without its images.
var ErrCannotFit = errors.New("dropping images alone cannot make the request fit")

// Shrink drops inline images from a request body, oldest first, until it is at
// most maxBytes long. A short text takes the place of each, or a blank image
// where the format allows no text, so every message stays valid. All other
// bytes stay as they are.
//
// If that is not enough, the error is ErrCannotFit and the plan lists every image.
func Shrink(body []byte, maxBytes int64) ([]byte, Plan, error) {
	_, history, err := openRequest(body)
	if err != nil {
		return nil, Plan{}, err
	}
	plan := Plan{Drop: []Drop{}}
	var edits []edit
	size := func() int64 { return int64(len(body)) - plan.Frees }
	for i := 0; i < len(history) && size() > maxBytes; i++ {
		c := content{onAttachment: func(a attachment) {
			if frees := a.frees(); frees > 0 && size() > maxBytes {
				plan.add(Drop{Message: i, Images: 1, Bytes: frees})
				edits = append(edits, a.drop...)
			}
		}}
		c.add("", history[i], place{})
	}
	if plan.Fits = size() <= maxBytes; !plan.Fits {
		return nil, plan, fmt.Errorf("%w: without them it is still %d bytes, %d over the limit of %d",
			ErrCannotFit, size(), size()-maxBytes, maxBytes)
	}

	out, done := make([]byte, 0, size()), 0
	for _, e := range edits {
		out = append(append(out, body[done:e.old.Index]...), e.with...)
		done = e.old.Index + len(e.old.Raw)
	}
	return append(out, body[done:]...), plan, nil
}
