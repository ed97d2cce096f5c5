mod compiled;
mod control_flow;
mod debug;
mod instructions;
mod operands;
mod reader;
mod scale;
mod support;
