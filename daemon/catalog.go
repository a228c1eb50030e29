package daemon

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/catalog"
	"github.com/ctxd-project/ctxd/resolver/probe"
)

const (
	catalogLife  = 24 * time.Hour
	catalogRetry = time.Hour
	// progressGap keeps a fast download from flooding its client.
	progressGap = 50 * time.Millisecond
)

// catalogCopy is ctxd's own download of models.dev.
type catalogCopy struct {
	d       *daemon
	path    string
	looker  *looker
	current atomic.Pointer[catalog.Catalog]
	file    *lastgood.File[*catalog.Catalog] // owned by the looker

	fetching  sync.Mutex
	lastTried atomic.Pointer[attempt]
}

type attempt struct {
	at      time.Time
	url     string
	offline bool
}

func newCatalogCopy(d *daemon) *catalogCopy {
	c := &catalogCopy{d: d, path: filepath.Join(d.Env.XDGDir("XDG_CACHE_HOME", ".cache"), "ctxd", "models.json")}
	c.file = lastgood.Catalog(c.path)
	// Without the copy an answer is less sure and says so; it needs no note.
	c.looker = d.newLooker(c.path, c.look, func(resolver.Note) {})
	c.looker.alwaysFull = true
	return c
}

func (c *catalogCopy) start() { go c.looker.run(c.d.ctx) }

// look keeps the last good copy if the file is damaged.
func (c *catalogCopy) look(look profiles.Look) time.Duration {
	pass := lastgood.Pass{Watch: look, Now: look.Now}
	if read := c.file.Read(&pass); pass.Changed {
		c.current.Store(read)
		c.d.subscribers.changed()
		for _, note := range pass.Notes {
			c.d.Log.Warn("cannot read the catalogue", "cause", note.Message)
		}
	}
	return pass.Again
}

// refreshIfOld starts a download in the background if the copy is missing or
// over a day old, and none was tried lately under the same settings.
func (c *catalogCopy) refreshIfOld() {
	next := &attempt{at: time.Now(), url: c.d.homes.settings().CatalogURL, offline: c.d.offline()}
	if last := c.lastTried.Load(); last != nil && last.url == next.url && last.offline == next.offline && time.Since(last.at) < catalogRetry {
		return
	}
	c.lastTried.Store(next)
	go c.d.guard("refreshing the catalogue", func() {
		<-c.looker.first
		if info, err := os.Stat(c.path); err == nil && c.current.Load() != nil && time.Since(info.ModTime()).Abs() < catalogLife {
			return
		}
		if _, err := c.fetch(c.d.ctx, nil); err != nil && !next.offline {
			c.d.Log.Warn("cannot refresh the catalogue", "cause", err)
		}
	})
}

// fetch returns once answers use what it downloaded.
func (c *catalogCopy) fetch(ctx context.Context, progress func(done, total int64)) (changed bool, err error) {
	c.fetching.Lock()
	defer c.fetching.Unlock()
	defer c.d.trimSoon()
	fetched, err := probe.FetchCatalog(ctx, c.d.homes.settings().CatalogURL, c.path, c.d.offline(), progress)
	if fetched != nil {
		await(ctx, time.Now().Add(maxFresh), c.looker.ask(errand{}))
	}
	return fetched != nil, err
}

// updateNow is the catalog.update method.
func (c *catalogCopy) updateNow(ctx context.Context, call *ipc.Call, _ ipc.Query) (ipc.CatalogUpdate, error) {
	p := patienceOf(ctx, ipc.Query{FreshMS: int(reportPatience.Milliseconds())})
	if c.d.prepare(p, ipc.Query{}); c.d.homes.own.state.Load().loading {
		return ipc.CatalogUpdate{}, ipc.Errorf(ipc.CodeBusy, "ctxd's own config has not been read yet; try again")
	}
	var last time.Time
	changed, err := c.fetch(ctx, func(done, total int64) {
		if time.Since(last) > progressGap || done == total {
			last = time.Now()
			_ = call.Notify("progress", ipc.Progress{Done: done, Total: total}) // the download is of use regardless
		}
	})
	return ipc.CatalogUpdate{Changed: changed, Path: c.path}, err
}
