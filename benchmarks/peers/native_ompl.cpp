// Times one of OMPL's planners on grid problems. native_ompl.py builds it and feeds it.
//
//   native_ompl PLANNER RANGE SECONDS < problems
//
// A problem is "rows columns", the cells as 0 and 1, and "start_x start_y goal_x goal_y". Each
// gives a line: the seconds in `solve` alone, whether it solved exactly, and the path's states.
#include <ompl/base/ScopedState.h>
#include <ompl/base/spaces/RealVectorStateSpace.h>
#include <ompl/geometric/PathGeometric.h>
#include <ompl/geometric/planners/est/BiEST.h>
#include <ompl/geometric/planners/est/EST.h>
#include <ompl/geometric/planners/est/ProjEST.h>
#include <ompl/geometric/planners/kpiece/BKPIECE1.h>
#include <ompl/geometric/planners/kpiece/KPIECE1.h>
#include <ompl/geometric/planners/kpiece/LBKPIECE1.h>
#include <ompl/geometric/planners/rrt/BiTRRT.h>
#include <ompl/geometric/planners/rrt/RRT.h>
#include <ompl/geometric/planners/rrt/RRTConnect.h>
#include <ompl/geometric/planners/sbl/SBL.h>

#include <chrono>
#include <iostream>
#include <map>

namespace ob = ompl::base;
namespace og = ompl::geometric;

constexpr double kCheckEvery = 0.2;  // cells

// The default projection of a plane fails an assertion in Debian's build of OMPL 1.5.2.
struct Identity : ob::ProjectionEvaluator {
  using ProjectionEvaluator::ProjectionEvaluator;
  unsigned getDimension() const override { return 2; }
  void project(const ob::State* state, Eigen::Ref<Eigen::VectorXd> out) const override {
    const double* p = state->as<ob::RealVectorStateSpace::StateType>()->values;
    out[0] = p[0], out[1] = p[1];
  }
};

template <class Planner>
ob::PlannerPtr make(const ob::SpaceInformationPtr& space, double range) {
  auto planner = std::make_shared<Planner>(space);
  planner->setRange(range);
  return planner;
}

int main(int, char** arguments) {
  const std::map<std::string, ob::PlannerPtr (*)(const ob::SpaceInformationPtr&, double)> planners =
      {{"RRT", make<og::RRT>},
       {"RRTConnect", make<og::RRTConnect>},
       {"BiTRRT", make<og::BiTRRT>},
       {"EST", make<og::EST>},
       {"BiEST", make<og::BiEST>},
       {"ProjEST", make<og::ProjEST>},
       {"KPIECE1", make<og::KPIECE1>},
       {"BKPIECE1", make<og::BKPIECE1>},
       {"LBKPIECE1", make<og::LBKPIECE1>},
       {"SBL", make<og::SBL>}};
  ompl::msg::setLogLevel(ompl::msg::LOG_NONE);
  ompl::RNG::setSeed(1);
  std::cout.precision(17);

  int rows, columns;
  for (std::string cells; std::cin >> rows >> columns >> cells;) {
    auto plane = std::make_shared<ob::RealVectorStateSpace>();
    plane->addDimension(0, columns);
    plane->addDimension(0, rows);
    auto projection = std::make_shared<Identity>(plane);
    projection->setBounds(plane->getBounds());
    projection->setCellSizes({columns / 20.0, rows / 20.0});  // as in the default
    plane->registerDefaultProjection(projection);
    auto space = std::make_shared<ob::SpaceInformation>(plane);
    space->setStateValidityChecker([&](const ob::State* state) {
      const double* p = state->as<ob::RealVectorStateSpace::StateType>()->values;
      const int x = static_cast<int>(p[0]), y = static_cast<int>(p[1]);
      return x < columns && y < rows && cells[y * columns + x] == '0';
    });
    space->setStateValidityCheckingResolution(kCheckEvery / plane->getMaximumExtent());
    space->setup();

    ob::ScopedState<> start(plane), goal(plane);
    std::cin >> start[0] >> start[1] >> goal[0] >> goal[1];
    auto problem = std::make_shared<ob::ProblemDefinition>(space);
    problem->setStartAndGoalStates(start, goal);
    const ob::PlannerPtr planner = planners.at(arguments[1])(space, std::stod(arguments[2]));
    planner->setProblemDefinition(problem);
    planner->setup();

    const auto stop = ob::timedPlannerTerminationCondition(std::stod(arguments[3]));
    const auto begun = std::chrono::steady_clock::now();
    const bool solved = planner->solve(stop) == ob::PlannerStatus::EXACT_SOLUTION;
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - begun;
    std::cout << taken.count() << ' ' << solved;
    if (solved) {
      for (const ob::State* state :
           problem->getSolutionPath()->as<og::PathGeometric>()->getStates()) {
        const double* p = state->as<ob::RealVectorStateSpace::StateType>()->values;
        std::cout << ' ' << p[0] << ' ' << p[1];
      }
    }
    std::cout << '\n';
  }
}
