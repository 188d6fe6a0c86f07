package parallel

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachRunsAsManyAtOnceAsTheLimitAllows(t *testing.T) {
	for limit, want := range map[int]time.Duration{1: 6 * time.Second, 2: 3 * time.Second, Unlimited: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			Each(limit, slices.Repeat([]time.Duration{time.Second}, 6), time.Sleep)
			if got := time.Since(start); got != want {
				t.Errorf("limit %d: took %s, want %s", limit, got, want)
			}
		})
	}
}

func TestErrorsGoesOnAfterAFailure(t *testing.T) {
	want := []error{io.EOF, nil, io.ErrClosedPipe}
	if got := Errors(1, want, func(err error) error { return err }); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMapKeepsResultsBesideErrors(t *testing.T) {
	got, err := Map([]string{"3", "x", "1"}, strconv.Atoi)
	if !slices.Equal(got, []int{3, 0, 1}) || !errors.Is(err, strconv.ErrSyntax) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMemoComputesEachKeyOnce(t *testing.T) {
	var (
		memo  Memo[int, int]
		calls atomic.Int32
	)
	Each(Unlimited, slices.Repeat([]int{1, 2}, 50), func(key int) {
		got, err := memo.Get(key, func() (int, error) { calls.Add(1); return key * 10, io.EOF })
		if got != key*10 || !errors.Is(err, io.EOF) {
			t.Errorf("key %d: got %d, %v", key, got, err)
		}
	})
	if calls.Load() != 2 {
		t.Errorf("computed %d times, want 2", calls.Load())
	}
}
