package catalog

import "time"

// Date is when a row was last confirmed, as YYYYMMDD. The day, the month or all of it is 0 where unknown.
type Date int32

// ParseDate reads "2026-11-04", "2026-11" or "2026". Anything else is the zero Date.
func ParseDate(s string) Date {
	t, err := time.Parse(time.DateOnly[:min(len(s), len(time.DateOnly))], s)
	switch {
	case err != nil:
		return 0
	case len(s) == len("2006"):
		return Date(t.Year() * 1_00_00)
	case len(s) == len("2006-01"):
		return Date(t.Year()*1_00_00 + int(t.Month())*1_00)
	case len(s) == len(time.DateOnly):
		return Date(t.Year()*1_00_00 + int(t.Month())*1_00 + t.Day())
	}
	return 0
}

// Start returns the first moment that the date can mean.
func (d Date) Start() time.Time {
	if d == 0 {
		return time.Time{}
	}
	return time.Date(int(d/1_00_00), time.Month(max(d/1_00%100, 1)), int(max(d%100, 1)), 0, 0, 0, 0, time.UTC)
}

// After reports whether d is certainly later than other: a day in November is not after "November".
func (d Date) After(other Date) bool {
	switch {
	case other%1_00_00 == 0:
		other += 12_31
	case other%100 == 0:
		other += 31
	}
	return d > other
}

// String returns as much of the date as is known.
func (d Date) String() string {
	switch {
	case d == 0:
		return "undated"
	case d%1_00_00 == 0:
		return d.Start().Format("2006")
	case d%100 == 0:
		return d.Start().Format("2006-01")
	}
	return d.Start().Format(time.DateOnly)
}
