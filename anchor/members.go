package anchor

import "github.com/tidwall/gjson"

// members is a JSON object that has been scanned once, so that looking up a
// field does not read past megabytes of base64 again.
type members struct {
	whole gjson.Result
	list  []member
}

type member struct {
	key   string
	value gjson.Result
}

// maxMembers is far more fields than any format has in one object.
const maxMembers = 256

func membersOf(v gjson.Result) members {
	o := members{whole: v}
	if v.IsObject() {
		v.ForEach(func(key, value gjson.Result) bool {
			o.list = append(o.list, member{key.Str, value})
			return len(o.list) < maxMembers
		})
	}
	return o
}

// get returns the first of the named fields that is present and not null,
// or else the last one that is null.
func (o members) get(keys ...string) (found gjson.Result) {
	for _, key := range keys {
		for _, m := range o.list {
			if m.key != key {
				continue
			}
			if found = m.value; found.Type != gjson.Null {
				return found
			}
		}
	}
	return found
}
