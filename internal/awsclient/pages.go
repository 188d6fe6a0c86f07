package awsclient

import "context"

// Paginator is what the SDK's paginators have in common.
type Paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// AllPages reads every page. On failure it also returns the items read so far.
func AllPages[Page, Options, T any](ctx context.Context, pages Paginator[Page, Options], itemsOf func(Page) []T) ([]T, error) {
	var items []T
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return items, err
		}
		items = append(items, itemsOf(page)...)
	}
	return items, nil
}
