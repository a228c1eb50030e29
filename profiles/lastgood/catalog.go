package lastgood

import "github.com/ctxd-project/ctxd/resolver/catalog"

// maxCatalogBytes is some fifteen times the size of models.dev.
const maxCatalogBytes = 64 << 20

// Catalog returns a File for a copy of models.dev.
func Catalog(path string) *File[*catalog.Catalog] {
	return &File[*catalog.Catalog]{Path: path, Limit: maxCatalogBytes, Large: true, Parse: func(text []byte) (*catalog.Catalog, error) {
		c, err := catalog.Parse(text)
		if err == nil {
			c.File = path
		}
		return c, err
	}}
}
