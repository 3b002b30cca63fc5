package gpucore

// #include "bridge.h"
import "C"

import (
	"context"
	"runtime"
	"unsafe"
)

// Upload allocates a slice on the stream's device and copies values into it. It has finished with values when
// it returns.
func Upload[T any](stream *Stream, values []T) (*Slice[T], error) {
	return UploadContext(context.Background(), stream, values)
}

// UploadContext is [Upload] with a way to end its wait.
func UploadContext[T any](ctx context.Context, stream *Stream, values []T) (*Slice[T], error) {
	slice, err := Allocate[T](ctx, stream, len(values), nil)
	if err != nil {
		return nil, err
	}
	if err := CopyContext(ctx, stream, slice, Host(values)); err != nil {
		_ = slice.Close() // The copy's error is the one that matters.
		return nil, err
	}
	return slice, nil
}

// Download waits for the stream's work so far, and copies src into dst, which has the same length.
func Download[T any](stream *Stream, dst []T, src *Slice[T]) error {
	return DownloadContext(context.Background(), stream, dst, src)
}

// DownloadContext is [Download] with a way to end its wait, in which case a part may have been copied.
func DownloadContext[T any](ctx context.Context, stream *Stream, dst []T, src *Slice[T]) error {
	return CopyContext(ctx, stream, Host(dst), src)
}

// Copy copies between memory of one shape, in stream order: in any direction, between any layouts and between
// devices. If the two overlap, it is as if src were read first.
//
// It has finished with host memory when it returns. Pinned and registered memory goes direct, and the rest is
// staged by several threads. Within device memory it only queues the work.
func Copy[T any](stream *Stream, dst, src Memory[T]) error {
	return stream.copy(context.Background(), dst, src, false)
}

// CopyContext is [Copy] with a way to end its wait, in which case a part may have been copied.
func CopyContext[T any](ctx context.Context, stream *Stream, dst, src Memory[T]) error {
	return stream.copy(ctx, dst, src, false)
}

// CopyAsync is a [Copy] that never waits, and that a graph can capture. Host memory must be part of a [Pinned]
// block or of a [Registration], which it keeps alive.
func CopyAsync[T any](stream *Stream, dst, src Memory[T]) error {
	return stream.copy(context.Background(), dst, src, true)
}

func (s *Stream) copy(ctx context.Context, dstMemory, srcMemory locator, async bool) error {
	dst, err := locate(dstMemory)
	if err != nil {
		return err
	}
	src, err := locate(srcMemory)
	if err != nil {
		return err
	}
	if dst.layout != nil || src.layout != nil || dst.buffer == nil && src.buffer == nil {
		return s.copyArrays(ctx, dst, src, async)
	}
	if dst.length != src.length {
		return refuse("the destination has %d elements and the source %d: take a range of the longer one",
			dst.length, src.length)
	}
	host := &src
	if dst.buffer == nil {
		host = &dst
	}
	if err := host.hold(); err != nil {
		return err
	}
	defer host.drop()
	return wait(ctx, func(w *C.gpucore_wait_options) *C.gpucore_error {
		return copyBytes(s.raw(), &dst, &src, async, w)
	}, s, dst.buffer, src.buffer)
}

// copyBytes copies consecutive elements, which spares the cost of describing two arrays.
func copyBytes(stream C.gpucore_stream, dst, src *region, async bool, w *C.gpucore_wait_options) *C.gpucore_error {
	to, from, size := dst.buffer.raw(), src.buffer.raw(), dst.size()
	toOffset, fromOffset := C.uint64_t(dst.offset), C.uint64_t(src.offset)
	switch {
	case src.host != nil && async:
		return C.gpucore_stream_upload_async(stream, to, toOffset, unsafe.Pointer(&src.host[0]), size)
	case src.host != nil:
		return C.gpucore_stream_upload(stream, to, toOffset, unsafe.Pointer(&src.host[0]), size, w)
	case dst.host != nil && async:
		return C.gpucore_stream_download_async(stream, unsafe.Pointer(&dst.host[0]), from, fromOffset, size)
	case dst.host != nil:
		return C.gpucore_stream_download(stream, unsafe.Pointer(&dst.host[0]), from, fromOffset, size, w)
	}
	return C.gpucore_stream_copy_buffer(stream, to, toOffset, from, fromOffset, size)
}

func (s *Stream) copyArrays(ctx context.Context, dst, src region, async bool) error {
	return withArrays([]region{dst, src}, func(arrays []*C.gpucore_array) error {
		if async {
			return check(C.gpucore_stream_copy_async(s.raw(), arrays[0], arrays[1]), s)
		}
		return wait(ctx, func(w *C.gpucore_wait_options) *C.gpucore_error {
			return C.gpucore_stream_copy(s.raw(), arrays[0], arrays[1], w)
		}, s)
	})
}

// withArrays describes regions in C's memory, and keeps their own memory alive and in place during use.
func withArrays(regions []region, use func([]*C.gpucore_array) error) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	var m cMemory
	defer m.free()
	arrays, pointers := cSlice[C.gpucore_array](&m, len(regions)), cSlice[*C.gpucore_array](&m, len(regions))
	for i := range regions {
		r := &regions[i]
		if r.host != nil {
			if err := r.hold(); err != nil {
				return err
			}
			defer r.drop()
			pinner.Pin(r.host)
		}
		arrays[i], pointers[i] = r.describe(), &arrays[i]
	}
	defer runtime.KeepAlive(regions)
	return use(pointers)
}

// CopyPair is one of the copies of [CopyMany].
type CopyPair struct{ dst, src locator }

// Pair names a copy from src to dst.
func Pair[T any](dst, src Memory[T]) CopyPair { return CopyPair{dst, src} }

// CopyMany is a [CopyAsync] for each pair, but copies that are small and independent share a launch. All are
// checked before any is queued.
func CopyMany(stream *Stream, pairs ...CopyPair) error {
	n := len(pairs)
	regions := make([]region, 2*n)
	for i, pair := range pairs {
		var err error
		if regions[i], err = locate(pair.dst); err != nil {
			return err
		}
		if regions[n+i], err = locate(pair.src); err != nil {
			return err
		}
	}
	return withArrays(regions, func(arrays []*C.gpucore_array) error {
		dsts, srcs := unsafe.SliceData(arrays[:n]), unsafe.SliceData(arrays[n:])
		return check(C.gpucore_stream_copy_many(stream.raw(), dsts, srcs, C.uint64_t(n)), stream)
	})
}

// Fill queues setting every element of dst, which is in device memory, to value.
func Fill[T any](stream *Stream, dst Memory[T], value T) error {
	r, err := locate(dst)
	if err != nil {
		return err
	}
	return stream.fill(r, unsafe.Pointer(&value))
}

func (s *Stream) fill(dst region, value unsafe.Pointer) error {
	if dst.buffer != nil && dst.layout == nil {
		return check(C.gpucore_stream_fill_buffer(
			s.raw(), dst.buffer.raw(), C.uint64_t(dst.offset), dst.size(), value, dst.element.size), s, dst.buffer)
	}
	return withArrays([]region{dst}, func(arrays []*C.gpucore_array) error {
		return check(C.gpucore_stream_fill(s.raw(), arrays[0], value), s)
	})
}
