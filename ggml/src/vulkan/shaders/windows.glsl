/* The value of args.image that a tap meets when the window is at `place`. Taps count across, down and through channels. */
float tapped(uvec2 place, uint tap, uint first_channel, uint image) {
    const uint across = take_digit(tap, args.size[0]), down = take_digit(tap, args.size[1]);
    const uint x = place.x * args.stride[0] - args.padding[0] + across * args.dilation[0];
    const uint y = place.y * args.stride[1] - args.padding[1] + down * args.dilation[1];
    /* What lies before the edge has wrapped around to a large number. */
    return x < args.image.ne[0] && y < args.image.ne[1] ? f32_at(args.image, uvec4(x, y, first_channel + tap, image)) : 0;
}
