package gpucore

// #include "bridge.h"
import "C"

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"
)

// A description is what String and LogValue both tell of an object. Making one never fails, never waits for the
// device, and never shows the contents of memory.
type description struct {
	kind  string
	facts []any // Keys and values in turn.
}

func (d description) text() string {
	var facts []string
	for _, fact := range slog.Group("", d.facts...).Value.Group() {
		facts = append(facts, fact.String())
	}
	return d.kind + "(" + strings.Join(facts, ", ") + ")"
}

func (d description) value() slog.Value {
	return slog.Group("", append([]any{"type", d.kind}, d.facts...)...).Value
}

func inState(kind, state string) description { return description{kind, []any{"state", state}} }

// describeHandle leaves the facts out if asking for them gave an error, as it may after a kernel fault.
func describeHandle[H any](kind string, h *handle[H], err error, facts ...any) description {
	switch {
	case h == nil:
		return inState(kind, "nil")
	case !h.isOpen():
		return inState(kind, "closed")
	case err != nil:
		facts = nil
	}
	return description{kind, append([]any{"id", number(h.id)}, facts...)}
}

// describeMemory gives a view the id of the allocation that it is a part of.
func describeMemory[T any](kind string, r *region, facts ...any) description {
	kind = fmt.Sprintf("%s[%v]", kind, reflect.TypeFor[T]())
	switch {
	case r == nil:
		return inState(kind, "nil")
	case r.buffer != nil:
		info, err := r.buffer.info()
		return describeHandle(kind, handleOf(r.buffer), err, append(facts, "device", Device(info.device).String())...)
	case r.block != nil:
		return describeHandle(kind, handleOf(r.block), nil, facts...)
	case r.host != nil:
		return description{kind, facts}
	}
	return inState(kind, "closed")
}

func (p *Program) kernelCount() (int, error) {
	return readProgram(p, func(info *C.gpucore_program_info) (int, error) { return int(info.kernel_count), nil })
}

func (c *Context) description() description {
	info, err := c.Info()
	return describeHandle("Context", handleOf(c), err, "device", info.Device.Device.String(), "name", info.Device.Name)
}

// String gives the context's id and device.
func (c *Context) String() string { return c.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (c *Context) LogValue() slog.Value { return c.description().value() }

func (s *Stream) description() description {
	info, err := s.Info()
	return describeHandle("Stream", handleOf(s), err, "device", info.Device.String(), "priority", info.Priority)
}

// String gives the stream's id, device and priority.
func (s *Stream) String() string { return s.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (s *Stream) LogValue() slog.Value { return s.description().value() }

func (e *Event) description() description { return describeHandle("Event", handleOf(e), nil) }

// String gives the event's id.
func (e *Event) String() string { return e.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (e *Event) LogValue() slog.Value { return e.description().value() }

func (p *Pool) description() description {
	stats, err := p.Stats()
	return describeHandle("Pool", handleOf(p), err, "used", stats.Used, "reserved", stats.Reserved)
}

// String gives the pool's id and the bytes that it holds.
func (p *Pool) String() string { return p.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (p *Pool) LogValue() slog.Value { return p.description().value() }

func (c *Compiler) description() description {
	stats, err := c.Stats()
	return describeHandle("Compiler", handleOf(c), err, "hits", stats.Hits+stats.DiskHits, "misses", stats.Misses)
}

// String gives the compiler's id and counters.
func (c *Compiler) String() string { return c.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (c *Compiler) LogValue() slog.Value { return c.description().value() }

func (p *Program) description() description {
	count, err := p.kernelCount()
	return describeHandle("Program", handleOf(p), err, "kernels", count)
}

// String gives the program's id and number of kernels.
func (p *Program) String() string { return p.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (p *Program) LogValue() slog.Value { return p.description().value() }

func (m *Module) description() description {
	count, err := askProgram(m, (*Program).kernelCount)
	return describeHandle("Module", handleOf(m), err, "kernels", count)
}

// String gives the module's id and number of kernels.
func (m *Module) String() string { return m.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (m *Module) LogValue() slog.Value { return m.description().value() }

func (k *Kernel) description() description {
	info, err := k.Info()
	return describeHandle("Kernel", handleOf(k), err, "name", info.Name)
}

// String gives the kernel's id and name.
func (k *Kernel) String() string { return k.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (k *Kernel) LogValue() slog.Value { return k.description().value() }

func (g *Graph) description() description {
	count, err := g.LaunchCount()
	return describeHandle("Graph", handleOf(g), err, "launches", count)
}

// String gives the graph's id and number of launches.
func (g *Graph) String() string { return g.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (g *Graph) LogValue() slog.Value { return g.description().value() }

func (p *Partition) description() description {
	count, err := p.SMCount()
	return describeHandle("Partition", handleOf(p), err, "sms", count)
}

// String gives the partition's id and number of SMs.
func (p *Partition) String() string { return p.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (p *Partition) LogValue() slog.Value { return p.description().value() }

func (m *Meter) description() description { return describeHandle("Meter", handleOf(m), nil) }

// String gives the meter's id.
func (m *Meter) String() string { return m.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (m *Meter) LogValue() slog.Value { return m.description().value() }

func (t *Tuning) description() description { return describeHandle("Tuning", handleOf(t), nil) }

// String gives the tuning's id.
func (t *Tuning) String() string { return t.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (t *Tuning) LogValue() slog.Value { return t.description().value() }

func (t *Tuned) description() description {
	if t == nil {
		return inState("Tuned", "nil")
	}
	info, err := t.Kernel.Info()
	return describeHandle("Tuned", handleOf(t.Kernel), err, "name", info.Name)
}

// String gives the kernel's id and name.
func (t *Tuned) String() string { return t.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (t *Tuned) LogValue() slog.Value { return t.description().value() }

func (a *Autotuned) description() description {
	info := C.gpucore_autotuned_info{struct_size: C.sizeof_gpucore_autotuned_info}
	err := check(C.gpucore_autotuned_get_info(a.raw(), &info), a)
	return describeHandle("Autotuned", handleOf(a), err, "winners", uint64(info.winner_count))
}

// String gives the kernel's id and number of winners.
func (a *Autotuned) String() string { return a.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (a *Autotuned) LogValue() slog.Value { return a.description().value() }

func (r *Registration) description() description {
	if r == nil {
		return inState("Registration", "nil")
	}
	live, _ := LiveHandles()
	for _, h := range live {
		if h.ID == uint64(r.raw.id) {
			return description{"Registration", []any{"id", h.ID, "bytes", h.Size}}
		}
	}
	return inState("Registration", "closed")
}

// String gives the registration's id and size in bytes.
func (r *Registration) String() string { return r.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (r *Registration) LogValue() slog.Value { return r.description().value() }

func (s *Slice[T]) description() description {
	return describeMemory[T]("Slice", regionIn(s), "len", s.Len())
}

// String gives the slice's id, length and device.
func (s *Slice[T]) String() string { return s.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (s *Slice[T]) LogValue() slog.Value { return s.description().value() }

func (g *GrowingSlice[T]) description() description {
	return describeMemory[T]("GrowingSlice", regionIn(g), "len", g.Len())
}

// String gives the slice's id, present length and device.
func (g *GrowingSlice[T]) String() string { return g.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (g *GrowingSlice[T]) LogValue() slog.Value { return g.description().value() }

func (a *Array[T]) description() description {
	return describeMemory[T]("Array", regionIn(a), "shape", a.Shape())
}

// String gives the array's id, shape and device.
func (a *Array[T]) String() string { return a.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (a *Array[T]) LogValue() slog.Value { return a.description().value() }

func (p *Pinned[T]) description() description {
	return describeMemory[T]("Pinned", regionIn(p), "len", p.Len())
}

// String gives the memory's id and length.
func (p *Pinned[T]) String() string { return p.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (p *Pinned[T]) LogValue() slog.Value { return p.description().value() }

func (m *Managed[T]) description() description {
	return describeMemory[T]("Managed", regionIn(m), "len", m.Len())
}

// String gives the memory's id and length.
func (m *Managed[T]) String() string { return m.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (m *Managed[T]) LogValue() slog.Value { return m.description().value() }

func (m *TensorMap) description() description {
	info, err := m.Info()
	return describeHandle("TensorMap", handleOf(m), err, "box_bytes", info.BoxBytes)
}

// String gives the map's id and the size of its box.
func (m *TensorMap) String() string { return m.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (m *TensorMap) LogValue() slog.Value { return m.description().value() }

func (c Const[T]) description() description {
	return describeMemory[T]("Const", c.region, "len", c.region.len())
}

// String gives the id, length and device of the memory that is viewed.
func (c Const[T]) String() string { return c.description().text() }

// LogValue gives the same to [log/slog], as a group.
func (c Const[T]) LogValue() slog.Value { return c.description().value() }
