package gpucore

// #include "bridge.h"
import "C"

import (
	"context"
	"math"
	"time"
)

// Meter follows the energy that a whole GPU uses, for this process or any other.
type Meter struct{ handle[C.gpucore_meter] }

// StartMeter starts to meter the device through NVML, which changes no setting and needs no privilege. It
// waits for the sensor's next update, at most about 100 ms. A CPU device gives [ErrUnavailable].
func (d Device) StartMeter(ctx context.Context) (*Meter, error) {
	if err := checkVersion(); err != nil {
		return nil, err
	}
	var raw C.gpucore_meter
	return created[Meter](&raw, wait(ctx, func(w *C.gpucore_wait_options) *C.gpucore_error {
		return C.gpucore_meter_start(C.gpucore_device(d), w, &raw)
	}))
}

// Close stops the meter.
func (m *Meter) Close() error { return handleOf(m).close() }

// Energy is what a GPU used over a stretch of time.
type Energy struct {
	Duration time.Duration
	Joules   float64
	Watts    float64 // The mean.
	Updates  int     // Of the sensor, which come about 100 ms apart. Fewer than ten give a rough figure.
	Sampled  bool    // The card has no energy counter, so its power was sampled.
}

// Read returns the energy from the start until now. It waits for no stream, so synchronize those first. The
// meter runs on.
func (m *Meter) Read(ctx context.Context) (Energy, error) {
	raw := C.gpucore_energy{struct_size: C.sizeof_gpucore_energy}
	err := wait(ctx, func(w *C.gpucore_wait_options) *C.gpucore_error {
		return C.gpucore_meter_read(handleOf(m).get(), w, &raw)
	}, m)
	return Energy{
		Duration: durationOf(raw.seconds),
		Joules:   float64(raw.joules),
		Watts:    float64(raw.watts),
		Updates:  int(raw.updates),
		Sampled:  raw.method == C.GPUCORE_ENERGY_SAMPLED,
	}, err
}

func durationOf(seconds C.double) time.Duration {
	return time.Duration(math.Round(float64(seconds) * float64(time.Second)))
}
